// Package scale drains a node before its unit goes, and tidies up after it.
package scale

import (
	"context"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
)

// Needs is what scale asks of the other parts.
type Needs struct {
	// JudgeVolume says why the volume is not of this cluster.
	JudgeVolume func(used bool) error
	// SettleClaimOwners leaves the claims as the volume policy wants them.
	SettleClaimOwners func(ctx context.Context, stranded bool)
	// ApplySuspend brings the node in line with the option suspend.
	ApplySuspend unit.Run
}

// Part is both sides of a scale-down: the unit that leaves, and the leader that stays.
type Part struct {
	workload.Base
	needs Needs
}

// New takes over the hooks that tell the unit to leave.
func New(base workload.Base, needs Needs) *Part {
	p := &Part{Base: base, needs: needs}
	if p.Unit.ToldToLeave() {
		p.Charm.On(p.Juju.Event.Kind, p.leave)
	}
	return p
}

// Tidy clears what leaving units have set, once they have gone.
func (p *Part) Tidy() []charm.Step {
	return []charm.Step{{Name: "scaling", Run: p.OnMain(p.tidyDepartures)}}
}
