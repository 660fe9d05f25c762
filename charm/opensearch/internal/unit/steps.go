package unit

import (
	"context"

	"opensearch-charm/charm"
)

// Run is what a step does.
type Run = func(context.Context) error

// Halting ends the pass if the step fails.
func Halting(step Run) Run {
	return func(ctx context.Context) error { return charm.Halt(step(ctx)) }
}

// Only runs a step if the condition holds when the pass reaches it.
func Only(condition *bool, step Run) Run {
	return func(ctx context.Context) error {
		if !*condition {
			return nil
		}
		return step(ctx)
	}
}

// OnLeader runs a step on the leader alone.
func (b Base) OnLeader(step Run) Run { return Only(&b.Unit.Leader, step) }

// OnMain runs a step on the leader of the main application alone.
func (b Base) OnMain(step Run) Run { return Only(&b.Unit.LeadsMain, step) }

// Observe begins the pass.
func (u *Unit) Observe() []charm.Step {
	return []charm.Step{{Name: "unit", Run: Halting(u.Read)}}
}

// Save publishes what the pass has changed in the peer data, even after a halt.
func (u *Unit) Save() []charm.Step {
	return []charm.Step{{Name: "unit", Run: u.SavePeers, Always: true}}
}
