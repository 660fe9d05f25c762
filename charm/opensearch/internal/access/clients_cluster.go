package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// ownerAttribute marks a user as one that the named application made for a client.
const ownerAttribute = "juju_client_of"

// accounts is the cluster's users and roles, as one pass found them.
type accounts struct {
	api   *api.Client
	app   string
	users map[string]api.User
	roles map[string]api.Role
}

// roleMark is the description that marks a role, which has no attributes.
func (a accounts) roleMark() string {
	return "Managed by the Juju application " + a.app + " for a client."
}

func (a accounts) ownsUser(name string) bool {
	return a.users[name].Attributes[ownerAttribute] == a.app
}

func (a accounts) ownsRole(name string) bool {
	return a.roles[name].Description == a.roleMark()
}

// taken reports whether somebody else has a user or a role of that name.
func (a accounts) taken(name string) bool {
	_, isUser := a.users[name]
	_, isRole := a.roles[name]
	return isUser && !a.ownsUser(name) || isRole && !a.ownsRole(name)
}

func (a accounts) roleFor(request relations.ClientRequest) api.Role {
	role := api.Role{
		Description: a.roleMark(),
		// The plugin checks requests on several indices twice: for the cluster,
		// and then for each index that they name.
		Cluster: []string{
			"cluster_monitor", "indices:data/write/bulk", "indices:data/read/mget", "indices:data/read/msearch",
			"indices:data/read/mtv", "indices:data/read/scroll*",
		},
		Indices: []api.IndexPermission{{
			Patterns: []string{request.Index},
			Actions:  []string{"data_access", "indices_monitor", "indices:admin/get", "indices:admin/mappings/get", "indices:admin/refresh*"},
		}},
	}
	if request.Admin {
		role.Cluster = []string{"cluster_all", "indices_all"}
		role.Indices = []api.IndexPermission{{Patterns: []string{"*"}, Actions: []string{"indices_all"}}}
	}
	return role
}

// provisionClients brings the cluster's users and roles in line with the requests
// whose passwords an earlier hook has committed.
func (p *Part) provisionClients(ctx context.Context, clients []relations.Client) error {
	if len(p.Peers.Shared.Clients) == 0 && p.Peers.Shared.ClientsSwept {
		return nil
	}
	wanted := p.wantedClients(clients)
	client, err := p.Live.SecuredCluster(ctx)
	if client == nil {
		for user, record := range p.Peers.Shared.Clients {
			if err == nil && (record.Index == "" || !wanted(user)) {
				return juju.Waiting("waiting for the cluster, to create or remove the users of clients")
			}
		}
		return err
	}
	found := accounts{api: client, app: p.Juju.Unit.App()}
	if found.users, err = client.Users(ctx); err != nil {
		return fmt.Errorf("cannot list users: %w", err)
	}
	if found.roles, err = client.Roles(ctx); err != nil {
		return fmt.Errorf("cannot list roles: %w", err)
	}
	if err := p.reportRefusal(p.removeClients(ctx, found, wanted)); err != nil {
		return err
	}
	for _, related := range clients {
		for _, request := range related.Requests {
			if err := p.reportRefusal(p.provisionClient(ctx, found, related, request)); err != nil {
				return err
			}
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

// wantedClients returns a test for the users that must stay.
func (p *Part) wantedClients(clients []relations.Client) func(user string) bool {
	if p.Juju.Event.Kind == juju.RelationCreated {
		// A new unit learns of the relations one by one, before any other event.
		return func(string) bool { return true }
	}
	requested, unread := map[string]bool{}, map[int]bool{}
	for _, client := range clients {
		unread[client.Relation.ID] = !client.Asked
		for _, request := range client.Requests {
			requested[clientUser(client, request)] = true
		}
	}
	return func(user string) bool {
		record, known := p.Peers.Shared.Clients[user]
		return known && (requested[user] || unread[record.Relation])
	}
}

// removeClients goes by the marks in the cluster, so it also finds the users of
// an earlier deployment on the same volumes.
func (p *Part) removeClients(ctx context.Context, found accounts, wanted func(user string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(found.users)) {
		if found.ownsUser(name) && !wanted(name) {
			if err := found.api.DeleteUser(ctx, name); err != nil {
				return fmt.Errorf("cannot remove user %s: %w", name, err)
			}
			p.Juju.Logf(juju.Info, "removed user %s; its index stays", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found.roles)) {
		if found.ownsRole(name) && !wanted(name) {
			if err := found.api.DeleteRole(ctx, name); err != nil {
				return fmt.Errorf("cannot remove role %s: %w", name, err)
			}
		}
	}
	p.Peers.Shared.ClientsSwept = p.Peers.Shared.ClientsSwept || p.Juju.Event.Kind != juju.RelationCreated
	return p.forgetClients(func(user string) bool { return !wanted(user) })
}

func (p *Part) provisionClient(ctx context.Context, found accounts, client relations.Client, request relations.ClientRequest) error {
	name := clientUser(client, request)
	record := p.Peers.Shared.Clients[name]
	if request.Err != nil || record.Password == "" {
		return nil
	}
	if found.taken(name) {
		return juju.Blocked("cannot serve %s, whose user's name is taken: delete user and role %s, or integrate again", client.App, name)
	}
	// An index that was deleted since stays deleted: a restore may need its name.
	if record.Index != request.Index {
		p.Live.Outdate()
		err := found.api.EnsureIndex(ctx, request.Index)
		if api.HasStatus(err, http.StatusBadRequest) {
			return juju.Blocked("cannot serve %s: correct its request: cannot create index %q: %v", client.App, request.Index, err)
		}
		if err != nil {
			return fmt.Errorf("cannot create index %q for %s: %w", request.Index, client.App, err)
		}
	}
	if role := found.roleFor(request); !role.Equal(found.roles[name]) {
		if err := found.api.PutRole(ctx, name, role); err != nil {
			return fmt.Errorf("cannot write role %s: %w", name, err)
		}
	}
	user := api.User{Roles: []string{name}, Attributes: map[string]string{ownerAttribute: found.app, passwordAttribute: record.Password}}
	if has := found.users[name]; has.Attributes[passwordAttribute] != record.Password || !slices.Equal(has.Roles, user.Roles) {
		password, err := p.clientPassword(name)
		if password == "" {
			return err
		}
		if err := p.putUser(ctx, found.api, name, password, user); err != nil {
			return err
		}
		p.Juju.Logf(juju.Info, "wrote user %s for %s", name, client.App)
	}
	record.Index = request.Index
	p.Peers.Shared.Clients[name] = record
	return nil
}
