package model

// RestartAgent restarts a unit's agent in the same pod. A running hook fails,
// and start, pebble-ready and every notice come again. A pod from before the
// last refresh goes silent instead.
func (m *Model) RestartAgent(unitName string) error {
	return m.withUnit(unitName, func(u *unit) error {
		m.restartUniter(u)
		return nil
	})
}

// RestartController drops every agent's connection, so that each is restarted as
// by [Model.RestartAgent].
func (m *Model) RestartController() {
	defer m.change()()
	for _, u := range m.allUnits() {
		m.restartUniter(u)
	}
}

func (m *Model) restartUniter(u *unit) {
	before := u.agent
	u.interrupt()
	if m.checkCharmVersion(u); u.pod.silent {
		// It is the next uniter that reports a hook which was cut short.
		u.agent = before
	}
	m.skipSecretChanges(u)
	u.pod.owesStart = u.started
	for container := range inOrder(u.pod.booted) {
		u.pod.announce(Event{Kind: PebbleReady, Container: container})
	}
	u.pod.replayNotices()
}

// checkCharmVersion is the first thing that a uniter does. Any refresh, even of a
// resource alone, raises the application's charm modified version, and a uniter
// whose pod has another exits for good. The rest of the agent lives on: it keeps
// the leader's lease, and a pod that was ready stays so.
func (m *Model) checkCharmVersion(u *unit) {
	if remote, own := u.app.template.refreshes, u.pod.template.refreshes; remote != own {
		u.pod.silent = true
		m.logf(u, "INFO", "juju.worker.uniter", "remote charm modified version (%d) does not match agent's (%d)", remote, own)
	}
}
