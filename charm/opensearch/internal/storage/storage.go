// Package storage decides whose data a volume holds, and what becomes of its claim.
package storage

import (
	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/node"
)

// Needs is what storage asks of the other parts.
type Needs struct {
	// Read begins an action.
	Read unit.Run
	// OptionsValid reports whether a cluster may be founded with the options.
	OptionsValid func() bool
	// ForThisVersion adapts inputs that another version has booted with.
	ForThisVersion func(node.Inputs) node.Inputs
}

// Part keeps a node off data that is not its own, and enforces the volume policy.
type Part struct {
	workload.Base
	needs Needs
	// identityIsNew says that this hook chose the cluster, and has yet to commit it.
	identityIsNew bool
}

// New takes over the action force-refresh-start.
func New(base workload.Base, needs Needs) *Part {
	p := &Part{Base: base, needs: needs}
	unit.EachPass(p.Unit, &p.identityIsNew)
	p.Charm.OnAction("force-refresh-start", p.forceRefreshStart)
	return p
}

// CheckVersion refuses an image that cannot follow what the data has had.
func (p *Part) CheckVersion() []charm.Step {
	return []charm.Step{{Name: "upgrade", Run: p.checkVersion}}
}

// Identify decides which cluster the application is.
func (p *Part) Identify() []charm.Step {
	return []charm.Step{{Name: "cluster", Run: p.OnMain(p.identifyCluster)}}
}

// Admit lets the node start, if that can harm no data.
func (p *Part) Admit() []charm.Step {
	return []charm.Step{{Name: "volume", Run: unit.Halting(p.checkVolume)}}
}

// ReportStale tells of indices that came back with an old volume.
func (p *Part) ReportStale() []charm.Step {
	return []charm.Step{{Name: "volume", Run: p.WithFiles(p.reportStaleIndices)}}
}

// Enforce brings the claims in line with the volume policy and data_volume_size, even after a halt.
func (p *Part) Enforce() []charm.Step {
	return []charm.Step{
		{Name: "claims", Run: p.OnLeader(p.enforceClaimPolicy), Always: true},
		{Name: "claims", Run: p.OnLeader(p.growVolumes), Always: true},
	}
}
