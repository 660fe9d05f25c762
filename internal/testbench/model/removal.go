package model

import (
	"time"
)

// Juju marks an application and its relations as dying in one step, and its units
// in a later one. An agent that is quick leaves the relations before it learns that
// its unit is dying, and so before storage-detaching. The peer relation is broken
// with the rest, as by every agent that has restarted since it joined.

// markDelay is how long goal-state may take to show the units as dying.
const markDelay = 3 * time.Second

// RemoveApplication starts the removal of an application, its units and its
// relations. The seed decides whether the relations go before storage-detaching.
func (m *Model) RemoveApplication(appName string) error {
	defer m.change()()
	app, err := m.app(appName)
	if err == nil {
		m.remove(app, m.pick(2) == 0)
	}
	return err
}

// Destroy starts the removal of every application, with the relations going first.
func (m *Model) Destroy() {
	defer m.change()()
	m.dying = true
	for _, app := range inOrder(m.apps) {
		m.remove(app, true)
	}
}

func (m *Model) remove(app *application, relationsFirst bool) {
	if app.dying {
		return
	}
	app.dying, app.scale = true, 0
	for _, r := range m.relationsOf(app) {
		r.dying = true
	}
	for _, u := range app.units {
		if relationsFirst && u.life == alive {
			u.relationsFirst, u.markedAt = true, m.now().Add(markDelay)
		}
	}
}

// markUnits is for a hook that an agent runs only once the units are dying.
func (app *application) markUnits() {
	for _, u := range app.units {
		u.markedAt = time.Time{}
	}
}

func (m *Model) collectApplications() {
	for name, app := range m.apps {
		if app.dying && len(app.units) == 0 && len(m.relationsOf(app)) == 0 {
			m.forgetSecretsOf(name)
			delete(m.apps, name)
		}
	}
}
