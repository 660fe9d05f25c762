package model

import (
	"errors"
	"fmt"
	"time"
)

// LeaseGuarantee is how long "true" from is-leader holds.
const LeaseGuarantee = 30 * time.Second

var errNotLeader = errors.New("this unit is not the leader")

// Leader names an application's leader, or is empty if it has none.
func (m *Model) Leader(appName string) string {
	defer m.read()()
	if app := m.apps[appName]; app != nil && app.leader != nil {
		return app.leader.name
	}
	return ""
}

// Elect makes a unit the leader at once, as if the old leader's lease had run
// out. A hook running there can no longer commit what only a leader may write.
func (m *Model) Elect(unitName string) error {
	return m.Handover(unitName, 0)
}

// Handover is Elect, but gives a hook that is running on the old leader some
// time to finish.
func (m *Model) Handover(unitName string, patience time.Duration) error {
	return m.withUnit(unitName, func(u *unit) error {
		if u.life == dead {
			return fmt.Errorf("cannot elect %q: the unit has been removed", unitName)
		}
		u.app.heir, u.app.handoverAt = u, m.now().Add(patience)
		return nil
	})
}

func (m *Model) chooseLeader(app *application) {
	if app.heir != nil && (app.leader == nil || app.leader.running == nil || m.due(app.handoverAt)) {
		if app.leader != nil && app.leader != app.heir {
			m.depose(app.leader)
		}
		app.leader, app.heir = app.heir, nil
	}
	if app.leader != nil && app.leader.life != dead {
		return
	}
	app.leader = nil
	var candidates []*unit
	for _, u := range app.units {
		if u.life != dead {
			candidates = append(candidates, u)
		}
	}
	if len(candidates) > 0 {
		app.leader = candidates[m.pick(len(candidates))]
	}
}

// depose drops a leader-elected that is waiting to run again.
func (m *Model) depose(u *unit) {
	u.knowsLeader = false
	if u.again != nil && u.again.Kind == LeaderElected {
		u.again = nil
	}
	if u.failed != nil && u.failed.Kind == LeaderElected {
		u.failed, u.retryDelay = nil, 0
		m.setAgentStatus(u, "idle", "")
	}
}

func (u *unit) isLeader() bool { return u.app.leader == u }

// isLeader answers as the agent does: no is final, and yes lasts a while.
func (h *Hook) isLeader() bool {
	if !h.follower && h.m.due(h.leaderUntil) {
		h.follower = !h.u.isLeader()
		h.leaderUntil = h.m.now().Add(LeaseGuarantee)
	}
	return !h.follower
}

func (u *unit) leadershipEvents() []Event {
	switch {
	case u.isLeader() && !u.knowsLeader:
		return []Event{{Kind: LeaderElected}}
	case !u.isLeader() && u.leaderSettingsSeen != u.app.leaderSettings.version:
		return []Event{{Kind: LeaderSettingsChanged, version: u.app.leaderSettings.version}}
	}
	return nil
}
