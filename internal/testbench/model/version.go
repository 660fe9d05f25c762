package model

import (
	"fmt"
	"time"
)

// The Juju releases that the model can report to charms and clients.
const (
	Version  = "3.6.11"
	Version4 = "4.0.15"
)

// removalTime is how long the records of a dead unit take to go, on Juju 4.0.
const removalTime = 30 * time.Second

// UseJuju4 makes an empty model differ as Juju 4.0 does: a secret with no grant has
// another message, goal-state can fail while a unit goes, and a removed unit's
// storage does not come back.
func (m *Model) UseJuju4() {
	defer m.read()()
	m.juju4 = true
}

// Version is the Juju release that the model reports.
func (m *Model) Version() string {
	defer m.read()()
	return m.version()
}

func (m *Model) version() string {
	if m.juju4 {
		return Version4
	}
	return Version
}

func (m *Model) errNoGrant(u *unit) error {
	if m.juju4 {
		return fmt.Errorf("%q is not allowed to read this secret", u.name)
	}
	return errPermission
}

// lookUpUnits fails one call in three while a unit's records go. Juju 4.0 lists
// the units first and then looks each one up, with no transaction around the two.
func (m *Model) lookUpUnits(app *application) error {
	if !m.juju4 || app.lastDead == "" || m.due(app.lastDeadAt.Add(removalTime)) {
		return nil
	}
	if app.lookups += 1 + m.pick(2); app.lookups%3 != 0 {
		return nil
	}
	return fmt.Errorf("unit %q not found", app.lastDead)
}

// releaseStorage takes a removed unit's volumes from its ordinal, on Juju 4.0.
func (m *Model) releaseStorage(u *unit) {
	if !m.juju4 {
		return
	}
	for _, v := range u.storage {
		delete(u.app.storageIDs, v.Claim)
	}
}
