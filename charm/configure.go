package charm

import (
	"context"
	"errors"

	"opensearch-charm/juju"
)

// Step is one part of the configure pass. It must be safe to repeat.
type Step struct {
	// Name labels the step's status.
	Name string
	// Run returns nil when there is nothing left to do, and a juju.Status to
	// say why it could not finish. Later steps still run, unless it wraps its
	// error in Halt.
	Run func(ctx context.Context) error
	// Always makes the step run even after a halt.
	Always bool
}

type halt struct{ error }

func (h halt) Unwrap() error { return h.error }

// Halt marks an error as one that the later steps cannot work around. It
// returns nil for nil.
func Halt(err error) error {
	if err == nil {
		return nil
	}
	return halt{err}
}

// Configure runs the steps in order, and sets the unit's status from what they
// found. It returns an error only when Juju's own tools fail.
func (c *Charm) Configure(ctx context.Context) error {
	c.status = pool{}
	halted := false
	for _, step := range c.Steps {
		if halted && !step.Always {
			continue
		}
		err := step.Run(ctx)
		halted = halted || errors.As(err, &halt{})
		c.Report(step.Name, err)
		if c.status.failure != nil {
			return c.status.failure
		}
	}
	return errors.Join(c.Juju.PruneSecrets(), c.Juju.SetStatus(c.Status()))
}

// Report records the outcome of a part of the charm, for a step that has
// several. This is the one place where errors are told apart:
//
//   - nil means active, and a juju.Status is shown as it is;
//   - a failed hook tool fails the hook, so that Juju repeats it;
//   - anything else is the workload's or the network's fault. It is logged and
//     shown, and the hook succeeds, because a failed hook would hold back the
//     very events that bring the cure.
func (c *Charm) Report(label string, err error) {
	status := juju.Active("")
	var tool *juju.ToolError
	switch {
	case errors.As(err, &tool):
		c.status.failure = errors.Join(c.status.failure, err)
		return
	case err == nil, errors.As(err, &status):
	default:
		c.Juju.Logf(juju.Warning, "%s: %v", label, err)
		status = juju.Waiting("will try again: %v", err)
	}
	c.status.add(Component{Label: label, Status: status})
}
