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

// account is what is known of a user that the charm has made.
type account struct {
	passwords *passwords
	// given is the password that its declaration gives, if any.
	given string
	// frozen says that no pass would write the user, until the operator acts.
	frozen bool
}

func (p *Part) findUser(ctx context.Context, user string) (a account, err error) {
	if err := p.readMain(ctx); err != nil {
		return a, err
	}
	if a.passwords, err = p.loadPasswords(); err != nil {
		return a, err
	}
	// With too many objects all stay as they are, and so do their passwords.
	wanted, tooMany := p.wantedObjects()
	id := object.ID{Kind: object.Users, Name: user}
	given, declared := wanted.Password(user)
	a.given, a.frozen = given, !declared || wanted.Mistaken(id) || tooMany != nil
	notMade := fmt.Errorf("the charm has not made user %q: juju status says why", user)
	switch unknown := given == "" && a.passwords.kept[user] == ""; {
	case unknown && (declared || wanted.Mistaken(id) || wanted.option.Partial):
		return a, notMade
	case unknown:
		return a, fmt.Errorf("no user %q is declared: give admin, or a name under users in the objects option", user)
	case p.Live.Cluster(ctx) == nil:
		return a, nil
	}
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return a, err
	}
	record, err := object.ReadRecord(settings)
	if err == nil && !record.Has(id) {
		err = notMade
	}
	a.frozen = a.frozen || record.Notes[id].Outdated
	return a, err
}

// Password returns that of a declared user.
func (p *Part) Password(ctx context.Context, user string) (string, error) {
	a, err := p.findUser(ctx, user)
	if err != nil || a.given != "" {
		return a.given, err
	}
	return a.passwords.kept[user], nil
}

// SetPassword stores that of a declared user, for the next pass to put in force. It
// says what that has to wait for, if anything.
func (p *Part) SetPassword(ctx context.Context, user, password string) (delay string, _ error) {
	a, err := p.findUser(ctx, user)
	switch {
	case err != nil:
		return "", err
	case a.given != "":
		return "", fmt.Errorf("the password of %q comes from its %s: change it with juju update-secret", user, object.SecretKey)
	case a.frozen:
		return "", fmt.Errorf("the password of %q stays: first declare the user in this application's objects option, and fix what juju status says of it", user)
	case p.Peers.Upgrading():
		delay = "the old password stays in force until the upgrade ends"
	case p.Live.Cluster(ctx) == nil:
		delay = "the old password stays in force until the cluster answers"
	}
	a.passwords.kept[user] = password
	return delay, a.passwords.save(p.Unit)
}
