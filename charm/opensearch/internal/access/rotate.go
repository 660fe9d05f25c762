package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/pki"
	"opensearch-charm/relations"
)

// rotateClientPassword changes the cluster first, so that a new password works by
// the time that the client hears of it. If Juju then loses the secret's change, the
// pass that follows finds a password other than the record's, and puts the old one back.
func (p *Part) rotateClientPassword(ctx context.Context) (map[string]string, error) {
	var params struct {
		Application string `json:"application"`
	}
	if err := errors.Join(p.Juju.ActionParams(&params), p.Unit.RequireLeader()); err != nil {
		return nil, err
	}
	if err := p.Unit.Read(ctx); err != nil {
		return nil, err
	}
	names, err := p.usersOf(strings.TrimSpace(params.Application))
	if err == nil {
		err = p.Node.Read(ctx)
	}
	if err != nil {
		return nil, err
	}
	client, err := p.Live.SecuredCluster(ctx)
	if client == nil {
		return nil, cmp.Or(err, errors.New("the cluster does not answer, and nothing has changed: run diagnose"))
	}
	p.Alarm.Wake()
	for _, name := range names {
		if err = p.rotatePassword(ctx, client, name); err != nil {
			return nil, errors.Join(err, p.Unit.SavePeers(ctx))
		}
	}
	return map[string]string{"usernames": strings.Join(names, ",")}, p.Unit.SavePeers(ctx)
}

// usersOf names the users of a related application that work, and whose passwords are the charm's.
func (p *Part) usersOf(app string) ([]string, error) {
	clients, err := p.clients.List()
	if err != nil {
		return nil, err
	}
	var related, names []string
	chosen := false
	for _, client := range clients {
		related = append(related, client.App)
		for key, record := range p.Peers.Shared.Clients {
			if client.App != app || record.Relation != client.Relation.ID || record.Index == "" || record.Entity == relations.EntityGroup {
				continue
			}
			if chosen = chosen || record.Chosen; !record.Chosen {
				names = append(names, nameOf(key, record))
			}
		}
	}
	switch {
	case !slices.Contains(related, app):
		return nil, fmt.Errorf("%q is not related on %s, whose clients are: %s", app, clientsEndpoint, cmp.Or(strings.Join(related, ", "), "none"))
	case len(names) == 0 && chosen:
		return nil, fmt.Errorf("%s has chosen its own password: change it in that application", app)
	case len(names) == 0:
		return nil, fmt.Errorf("%s has no user: see juju status", app)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (p *Part) rotatePassword(ctx context.Context, client *api.Client, name string) error {
	user, err := client.User(ctx, name)
	if err != nil {
		return fmt.Errorf("cannot read user %s: %w", name, err)
	}
	if user == nil || user.Attributes[ownerAttribute] != p.Juju.Unit.App() {
		return fmt.Errorf("user %s is missing, or is no longer the charm's: see juju status", name)
	}
	password := pki.Password()
	digest := p.Unit.Authority.Digest(name, password)
	user.Attributes[passwordAttribute] = digest
	if err := p.putUser(ctx, client, name, password, *user); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(p.Peers.Shared.Clients)) {
		record := p.Peers.Shared.Clients[key]
		if nameOf(key, record) != name {
			continue
		}
		_, content := relations.ClientLogin(record.Entity, name, password)
		if err := p.Juju.SetSecret(record.UserSecret, content); err != nil {
			return err
		}
		record.Password = digest
		p.Peers.Shared.Clients[key] = record
	}
	return nil
}
