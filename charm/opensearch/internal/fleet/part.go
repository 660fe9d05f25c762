// Package fleet makes one cluster of several applications.
//
// One is the main, and its leader does all the work on the cluster, for the units
// of every application. The leader of each member passes its units' reports up to
// the main, and copies the main's decisions into its own peer data and secrets. So
// a unit acts on what its own leader has published, whichever application it is
// in, and a failover already holds everything when it has to take over.
package fleet

import (
	"context"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/peer"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

const (
	memberEndpoint       = "peer-cluster"
	orchestratorEndpoint = "peer-cluster-orchestrator"
)

// Needs is what fleet asks of the other parts.
type Needs struct {
	// Plugins is nil if the pass has ended before it learned what is wanted.
	Plugins func() *plugins.Manager
	// Secrets returns the keystore entries to forward, given the last ones.
	Secrets func(last peer.Forwarded) peer.Forwarded
}

// Part speaks for this application to the others.
type Part struct {
	workload.Base
	needs   Needs
	mains   links[peer.Decisions, peer.Application]
	members links[peer.Application, peer.Decisions]
	// orphaned says, on a member's leader, that the main is no longer related.
	orphaned bool
}

// New takes over both peer-cluster endpoints.
func New(base workload.Base, needs Needs) *Part {
	p := &Part{Base: base, needs: needs}
	p.mains.Base, p.members.Base = base.Base, base.Base
	p.mains.Handler = relations.NewRequirer(p.Juju, memberEndpoint, relations.Request{}, p.Charm.Configure)
	p.members.Handler = relations.NewProvider(p.Juju, orchestratorEndpoint, func(ctx context.Context, _ relations.Requested) error {
		return p.Charm.Configure(ctx)
	})
	p.Charm.SetRelation(p.mains)
	p.Charm.SetRelation(p.members)
	unit.EachPass(p.Unit, &p.orphaned)
	return p
}

// Observe hears the other applications.
func (p *Part) Observe() []charm.Step {
	return []charm.Step{
		{Name: memberEndpoint, Run: unit.Halting(p.Hear)},
		{Name: memberEndpoint, Run: unit.Halting(p.awaitMain)},
	}
}

// Lead decides whether this application is the main.
func (p *Part) Lead() []charm.Step {
	return []charm.Step{
		{Name: memberEndpoint, Run: p.OnLeader(p.takeOver)},
		{Name: orchestratorEndpoint, Run: p.OnLeader(p.orchestrate)},
	}
}

// Check reports a cluster that cannot hold data.
func (p *Part) Check() []charm.Step {
	return []charm.Step{{Name: "cluster", Run: p.checkFleet}}
}

// Publish tells the other applications, even after a halt.
func (p *Part) Publish() []charm.Step {
	return []charm.Step{{Name: memberEndpoint, Run: p.OnLeader(p.publishFleet), Always: true}}
}
