package declared

import (
	"context"
	"fmt"
	"maps"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/pki"
)

// passwords are those of the users whose declaration gives none. A new one may reach
// the cluster before Juju has it: if the hook dies nobody knows it, and the next makes another.
type passwords struct {
	stored, kept peer.Passwords
}

func (p *Part) loadPasswords() (*passwords, error) {
	stored, err := unit.Load[peer.Passwords](p.Unit, unit.UsersLabel)
	kept := peer.Passwords{}
	maps.Copy(kept, stored)
	return &passwords{stored, kept}, err
}

func (p *passwords) of(user string) string {
	if p.kept[user] == "" {
		p.kept[user] = pki.Password()
	}
	return p.kept[user]
}

// prune forgets the password of a user that has gone or has another, so that it never comes back.
func (p *passwords) prune(wanted object.Wanted, record object.Record) {
	maps.DeleteFunc(p.kept, func(user, _ string) bool {
		id := object.ID{Kind: object.Users, Name: user}
		given, declared := wanted.Password(user)
		return given != "" && !wanted.Mistaken(id) || !declared && !record.Has(id)
	})
}

func (p *passwords) save(u *unit.Unit) error {
	if maps.Equal(p.stored, p.kept) {
		return nil
	}
	return unit.Store(u, unit.UsersLabel, p.kept)
}

// findUser returns the passwords, and the one that a user's declaration gives, if any.
func (p *Part) findUser(ctx context.Context, user string) (_ *passwords, given string, _ error) {
	if err := p.readMain(ctx); err != nil {
		return nil, "", err
	}
	passwords, err := p.loadPasswords()
	if err != nil {
		return nil, "", err
	}
	// With too many objects all stay as they are, and so do their passwords.
	wanted, _ := p.wantedObjects()
	id := object.ID{Kind: object.Users, Name: user}
	given, declared := wanted.Password(user)
	notMade := fmt.Errorf("the charm has not made user %q: juju status says why", user)
	switch {
	case given == "" && passwords.kept[user] == "" && (declared || wanted.Mistaken(id) || wanted.option.Partial):
		return nil, "", notMade
	case given == "" && passwords.kept[user] == "":
		return nil, "", fmt.Errorf("no user %q is declared: give admin, or a name under users in the objects option", user)
	case p.Live.Cluster(ctx) == nil:
		return passwords, given, nil
	}
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return nil, "", err
	}
	record, err := object.ReadRecord(settings)
	if err == nil && !record.Has(id) {
		err = notMade
	}
	return passwords, given, err
}

// Password returns that of a declared user.
func (p *Part) Password(ctx context.Context, user string) (string, error) {
	passwords, given, err := p.findUser(ctx, user)
	if err != nil || given != "" {
		return given, err
	}
	return passwords.kept[user], nil
}

// SetPassword stores that of a declared user, for the next pass to put in force.
func (p *Part) SetPassword(ctx context.Context, user, password string) error {
	passwords, given, err := p.findUser(ctx, user)
	if err != nil {
		return err
	}
	if given != "" {
		return fmt.Errorf("the password of %q comes from its %s: change it with juju update-secret", user, object.SecretKey)
	}
	passwords.kept[user] = password
	return passwords.save(p.Unit)
}
