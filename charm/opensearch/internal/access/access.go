// Package access keeps the logins: the admin user, and a user for each related client.
package access

import (
	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/relations"
)

// Part makes the users, and tells clients how to get in.
type Part struct {
	workload.Base
	clients *relations.Clients
}

// New takes over the endpoint "opensearch-client" and the password actions.
func New(base workload.Base) *Part {
	p := &Part{Base: base, clients: relations.NewClients(base.Juju, clientsEndpoint, base.Charm.Configure)}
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
