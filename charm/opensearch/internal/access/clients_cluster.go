package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// provisionClients brings the cluster's users and roles in line with the requests
// whose passwords an earlier hook has committed.
func (p *Part) provisionClients(ctx context.Context, clients []relations.Client, requests []request) error {
	if len(p.Peers.Shared.Clients) == 0 && p.Peers.Shared.ClientsSwept {
		return nil
	}
	wanted := p.wantedClients(clients, requests)
	client, err := p.Live.SecuredCluster(ctx)
	if client == nil {
		for key, record := range p.Peers.Shared.Clients {
			if err == nil && (record.Index == "" || !wanted(key)) {
				return juju.Waiting("waiting for the cluster, to create or remove the users of clients")
			}
		}
		return err
	}
	found, err := readAccounts(ctx, client, p.Juju.Unit.App())
	if err != nil {
		return err
	}
	if err := p.reportRefusal(p.removeClients(ctx, found, wanted)); err != nil {
		return err
	}
	for _, r := range requests {
		if r.refusal != nil || !p.admitted(r) {
			continue
		}
		if err := p.reportRefusal(p.provisionClient(ctx, found, r)); err != nil {
			return err
		}
	}
	return nil
}

// reportRefusal takes care of an error that concerns one client. It returns one
// that the next client would meet too.
func (p *Part) reportRefusal(err error) error {
	if errors.As(err, new(*api.Error)) || errors.As(err, new(juju.Status)) {
		p.Report(clientsEndpoint, err)
		return nil
	}
	return err
}

// wantedClients returns a test for the records that must stay.
func (p *Part) wantedClients(clients []relations.Client, requests []request) func(key string) bool {
	requested, unread := map[string]bool{}, map[int]bool{}
	for _, client := range clients {
		unread[client.Relation.ID] = !client.Asked
	}
	for _, r := range requests {
		requested[r.key] = true
	}
	return func(key string) bool {
		return p.learningRelations() || requested[key] || unread[p.Peers.Shared.Clients[key].Relation]
	}
}

// learningRelations reports whether some relations may be unknown: a new unit
// hears of them one by one, before any other event.
func (p *Part) learningRelations() bool { return p.Juju.Event.Kind == juju.RelationCreated }

// removeClients goes by the marks in the cluster, so it also finds the users of
// an earlier deployment on the same volumes.
func (p *Part) removeClients(ctx context.Context, found *accounts, wanted func(key string) bool) error {
	if p.learningRelations() {
		return nil
	}
	users, groups := map[string]bool{}, map[string]bool{}
	for key, record := range p.Peers.Shared.Clients {
		if wanted(key) && record.Entity == relations.EntityGroup {
			groups[record.Name] = true
		} else if wanted(key) {
			users[nameOf(key, record)] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found.users)) {
		if found.ownsUser(name) && !users[name] {
			if err := found.api.DeleteUser(ctx, name); err != nil {
				return fmt.Errorf("cannot remove user %s: %w", name, err)
			}
			p.Juju.Logf(juju.Info, "removed user %s; its index stays", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found.roles)) {
		if !found.ownsRole(name) || groups[name] {
			continue
		}
		// The mapping goes first, since only its role leads to it.
		if err := found.unmapGroup(ctx, name); err != nil {
			return err
		}
		if !users[name] {
			if err := found.api.DeleteRole(ctx, name); err != nil {
				return fmt.Errorf("cannot remove role %s: %w", name, err)
			}
		}
	}
	p.Peers.Shared.ClientsSwept = true
	return p.forgetClients(func(key string) bool { return !wanted(key) })
}

func (p *Part) provisionClient(ctx context.Context, found *accounts, r request) error {
	if taken, err := found.taken(ctx, r); err != nil {
		return err
	} else if taken != "" && r.name == r.key {
		return juju.Blocked("cannot serve %s, whose user's name is taken: delete user and role %s, or integrate again", r.client.App, r.name)
	} else if taken != "" {
		return juju.Blocked("cannot serve %s: the name %q is taken: remove %s", r.client.App, r.name, taken)
	}
	roles, err := p.provisionRights(ctx, found, r)
	if err != nil {
		return err
	}
	record := p.Peers.Shared.Clients[r.key]
	// Roles are the user's own, and never mapped to its name, which a token may bear too.
	user := api.User{Roles: roles, Attributes: map[string]string{ownerAttribute: found.app, passwordAttribute: record.Password}}
	if has := found.users[r.name]; r.Entity.Type == relations.EntityGroup {
		if err := found.mapGroup(ctx, r.name); err != nil {
			return err
		}
	} else if has.Attributes[passwordAttribute] != record.Password || !slices.Equal(slices.Sorted(slices.Values(has.Roles)), user.Roles) {
		password, err := p.clientPassword(r.key)
		if password == "" {
			return err
		}
		if err := p.putUser(ctx, found.api, r.name, password, user); err != nil {
			return err
		}
		found.users[r.name] = user
		p.Juju.Logf(juju.Info, "wrote user %s for %s", r.name, r.client.App)
	}
	record.Index = r.Index
	p.Peers.Shared.Clients[r.key] = record
	return nil
}

// provisionRights makes a request's index and role, and returns the roles of its user, sorted.
func (p *Part) provisionRights(ctx context.Context, found *accounts, r request) ([]string, error) {
	roles, ignored := []string{r.name}, slices.Clone(r.Ignored)
	var extra []api.Role
	for _, name := range slices.Compact(slices.Sorted(slices.Values(r.Roles))) {
		if found.offersRole(name) {
			roles, extra = append(roles, name), append(extra, found.roles[name])
		} else {
			ignored = append(ignored, fmt.Sprintf("undeclared role %.40q", name))
		}
	}
	if len(ignored) > 0 {
		p.Report(clientsEndpoint, juju.Active("ignoring what %s asks for: %s", r.client.App, strings.Join(ignored, ", ")))
	}
	if r.Dashboards {
		// It names an index that it never uses, and makes those that it needs.
		return []string{dashboardsRole}, nil
	}
	// An index that was deleted since stays deleted: a restore may need its name.
	if p.Peers.Shared.Clients[r.key].Index != r.Index {
		if err := p.provisionIndex(ctx, found.api, r); err != nil {
			return nil, err
		}
	}
	role := rightsOf(r.ClientRequest, extra)
	if role.Description = found.mark(); !role.Equal(found.roles[r.name]) {
		if err := found.api.PutRole(ctx, r.name, role); err != nil {
			return nil, fmt.Errorf("cannot write role %s: %w", r.name, err)
		}
	}
	slices.Sort(roles)
	return roles, nil
}

func (p *Part) provisionIndex(ctx context.Context, client *api.Client, r request) error {
	if p.needs.AwaitsTemplate(r.Index) {
		return juju.Waiting("waiting for a declared template, to create the index of %s: %s", r.client.App, r.Index).UntilEvent()
	}
	p.Live.Outdate()
	err := client.EnsureIndex(ctx, r.Index)
	if api.HasStatus(err, http.StatusBadRequest) {
		return juju.Blocked("cannot serve %s: correct its request: cannot create index %q: %v", r.client.App, r.Index, err)
	}
	if err != nil {
		return fmt.Errorf("cannot create index %q for %s: %w", r.Index, r.client.App, err)
	}
	// The security plugin lets a client give its index any alias, so also the name
	// that a later client asks for, whose documents it would then receive.
	theirs := map[string]bool{}
	for _, record := range p.Peers.Shared.Clients {
		if record.Relation != r.client.Relation.ID && record.Index != "" && record.Index != r.Index {
			theirs[record.Index] = true
		}
	}
	if len(theirs) == 0 {
		return nil
	}
	behind, err := client.BehindAlias(ctx, r.Index)
	if err != nil {
		return fmt.Errorf("cannot look up index %q for %s: %w", r.Index, r.client.App, err)
	}
	if i := slices.IndexFunc(behind, func(index string) bool { return theirs[index] }); i >= 0 {
		return juju.Blocked("cannot serve %s: remove the alias %q from another client's index, %s", r.client.App, r.Index, behind[i])
	}
	return nil
}
