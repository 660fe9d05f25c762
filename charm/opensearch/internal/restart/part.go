// Package restart rolls the nodes one at a time, and suspends those that the operator names.
package restart

import (
	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
)

// Needs is what restart asks of the other parts.
type Needs struct {
	// HearMembers reads the whole reports of the other applications.
	HearMembers unit.Run
}

// Part is both sides of a rolling restart: the unit that asks for a turn, and the
// leader that grants it.
type Part struct {
	workload.Base
	needs Needs
}

// New takes over the action restart.
func New(base workload.Base, needs Needs) *Part {
	p := &Part{Base: base, needs: needs}
	p.Charm.OnAction("restart", p.restartAction)
	return p
}

// Suspend stops the node if the operator says so.
func (p *Part) Suspend() []charm.Step {
	return []charm.Step{{Name: "suspend", Run: p.ApplySuspend}}
}

// TakeTurn asks for a turn if the node needs a restart, and uses the one it gets.
func (p *Part) TakeTurn() []charm.Step {
	return []charm.Step{
		{Name: "restart", Run: p.OnLeader(p.announceDigest)},
		{Name: "restart", Run: p.WithFiles(p.takeTurn)},
	}
}

// Grant gives the next turn, when the restart rules allow.
func (p *Part) Grant() []charm.Step {
	return []charm.Step{{Name: "restart", Run: p.OnMain(p.grantTurn)}}
}

// RequestRoll has every node restart. It is for the leader.
func (p *Part) RequestRoll() {
	p.Peers.Shared.Restarts++
	p.Unit.WakeNow = true
}
