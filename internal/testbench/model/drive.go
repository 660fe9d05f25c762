package model

import (
	"errors"
	"fmt"
)

// settleLimit is far more steps than any charm that converges needs.
const settleLimit = 10000

// Step does one thing that is owed, on a unit that the seed picks: it runs a
// hook through run, which returns the exit code, or lets a finished pod go. It
// reports whether there was anything to do. A new [Hook.Pod] ID tells run that
// the unit's containers are new.
func (m *Model) Step(run func(*Hook) int) bool {
	h, progress := m.step()
	if h != nil {
		// A failure shows in the unit's status, and in the hook's log.
		_ = h.Finish(run(h))
	}
	return progress
}

func (m *Model) step() (*Hook, bool) {
	defer m.change()()
	var units []*unit
	for _, u := range m.allUnits() {
		if len(m.owed(u)) > 0 || !u.pod.gone && m.describePod(u).Finished {
			units = append(units, u)
		}
	}
	if len(units) == 0 {
		return nil, false
	}
	u := units[m.pick(len(units))]
	if events := m.owed(u); len(events) > 0 {
		return m.begin(u, events[m.pick(len(events))], false), true
	}
	m.podGone(u)
	return nil, true
}

// Settle steps until nothing is owed at the present time. It fails if a unit is
// left in error, or if the hooks never end.
func (m *Model) Settle(run func(*Hook) int) error {
	for range settleLimit {
		if !m.Step(run) {
			return m.hookErrors()
		}
	}
	return fmt.Errorf("cannot settle: hooks are still owed after %d", settleLimit)
}

func (m *Model) hookErrors() error {
	defer m.read()()
	var errs []error
	for _, u := range m.allUnits() {
		if u.failed != nil {
			errs = append(errs, fmt.Errorf("%s: hook failed: %q", u.name, u.failed.Name()))
		}
	}
	return errors.Join(errs...)
}
