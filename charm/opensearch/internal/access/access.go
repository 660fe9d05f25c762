// Package access keeps the logins: the admin user, and a user for each related client.
package access

import (
	"context"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/relations"
)

// Needs is what access asks of the other parts.
type Needs struct {
	// Password and SetPassword serve the actions for a declared user.
	Password    func(ctx context.Context, user string) (string, error)
	SetPassword func(ctx context.Context, user, password string) (delay string, _ error)
	// AwaitsTemplate reports whether a declared template for an index has yet to be written.
	AwaitsTemplate func(index string) bool
}

// Part makes the users, and tells clients how to get in.
type Part struct {
	workload.Base
	needs   Needs
	clients *relations.Clients
}

// New takes over the endpoint "opensearch-client" and the password actions.
func New(base workload.Base, needs Needs) *Part {
	p := &Part{Base: base, needs: needs, clients: relations.NewClients(base.Juju, clientsEndpoint, base.Charm.Configure)}
	p.Charm.SetRelation(p.clients)
	p.Charm.OnAction("get-password", p.getPassword)
	p.Charm.OnAction("set-password", p.setPassword)
	p.Charm.OnAction("rotate-client-password", p.rotateClientPassword)
	return p
}

// Serve brings the cluster's users in line, and answers the clients.
func (p *Part) Serve() []charm.Step {
	return []charm.Step{
		{Name: "security", Run: p.OnMain(p.ensureAdmin)},
		{Name: clientsEndpoint, Run: p.OnLeader(p.serveClients)},
	}
}
