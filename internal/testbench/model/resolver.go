package model

import (
	"slices"
	"time"
)

// owed compares what a unit has seen with the model, and returns the most
// urgent differences: the agent is free to take any one of them. There is no
// queue, so changes made in quick succession merge into one hook.
func (m *Model) owed(u *unit) []Event {
	switch {
	case u.running != nil || u.life == dead || u.pod.silent:
		return nil
	case u.pod.terminating:
		return when(u.owesStop(), Stop)
	case u.failed != nil:
		if tasks := m.taskEvents(u); tasks != nil || !m.willRetry(u) || !m.due(u.retryAt) {
			return tasks
		}
		return []Event{*u.failed}
	case u.again != nil:
		return []Event{*u.again}
	case !u.installed:
		return when(true, Install)
	case u.life == dying:
		return m.owedWhileDying(u)
	case !u.started:
		return m.owedWhileStarting(u)
	}
	return firstOf(
		when(u.pod.owesStart, Start),
		m.createdEvents(u),
		u.leadershipEvents(),
		u.pod.pebbleEvents(),
		m.secretEvents(u),
		m.taskEvents(u),
		u.storageEvents(StorageAttached),
		when(u.configSeen != u.configDigest(), ConfigChanged),
		m.relationEvents(u),
		when(m.due(u.updateStatusAt), UpdateStatus),
	)
}

// owedWhileStarting lets Pebble and storage come at any point, because in Juju
// that depends on how fast the pod comes up.
func (m *Model) owedWhileStarting(u *unit) []Event {
	if u.owesUpgrade || u.upgraded {
		return firstOf(when(u.owesUpgrade, UpgradeCharm), when(true, ConfigChanged))
	}
	next := firstOf(
		when(u.configSeen != "", Start),
		m.createdEvents(u),
		u.leadershipEvents(),
		when(true, ConfigChanged),
	)
	return slices.Concat(next, u.pod.pebbleEvents(), u.storageEvents(StorageAttached))
}

func (m *Model) owedWhileDying(u *unit) []Event {
	var pebble, relations []Event
	if u.started {
		pebble = u.pod.pebbleEvents()
	}
	if u.relationsFirst {
		relations = m.relationEvents(u)
	}
	return firstOf(
		pebble,
		m.taskEvents(u),
		relations,
		u.storageEvents(StorageDetaching),
		m.relationEvents(u),
		when(u.started, Stop),
		when(true, Remove),
	)
}

func (u *unit) owesStop() bool {
	return u.started && u.failed == nil && u.life == alive && !u.pod.silent
}

func (u *unit) storageEvents(kind Kind) []Event {
	var events []Event
	for _, v := range u.storage {
		if v.attached == (kind == StorageDetaching) {
			events = append(events, Event{Kind: kind, Storage: v.ID})
		}
	}
	return events
}

// willRetry reports whether a failed hook runs again unaided. Pebble's events
// come back with the agent's next poll, whatever the model's setting.
func (m *Model) willRetry(u *unit) bool {
	return m.retryHooks || u.resolved || u.failed.Container != ""
}

func (m *Model) due(t time.Time) bool { return !m.now().Before(t) }

func when(owed bool, kind Kind) []Event {
	if owed {
		return []Event{{Kind: kind}}
	}
	return nil
}

func firstOf(ranked ...[]Event) []Event {
	for _, events := range ranked {
		if len(events) > 0 {
			return events
		}
	}
	return nil
}

// seen records that a hook has run, so that it is no longer owed.
func (m *Model) seen(u *unit, e Event) {
	switch e.Kind {
	case Install:
		u.installed = true
	case UpgradeCharm:
		u.owesUpgrade, u.upgraded = false, true
	case ConfigChanged:
		u.configSeen, u.upgraded = u.configAnnounced, false
	case Start:
		u.started, u.pod.owesStart = true, false
	case Stop:
		u.started = false
	case Remove:
		u.installed = false
	case UpdateStatus:
		m.scheduleUpdateStatus(u)
	case LeaderElected:
		u.knowsLeader, u.leaderSettingsSeen = u.isLeader(), u.app.leaderSettings.version
	case LeaderSettingsChanged:
		u.leaderSettingsSeen = e.version
	case StorageAttached, StorageDetaching:
		u.volume(e.Storage).attached = e.Kind == StorageAttached
	case SecretChanged, SecretRotate, SecretExpired, SecretRemove:
		m.secretSeen(u, e)
	case RelationCreated, RelationJoined, RelationChanged, RelationDeparted, RelationBroken:
		u.relationSeen(e)
	default:
	}
}

func (u *unit) volume(id string) *volume {
	for _, v := range u.storage {
		if v.ID == id {
			return v
		}
	}
	return nil
}

// NextTimer returns the next moment at which time alone may owe a unit a hook:
// a retry, update-status, or a secret's expiry or rotation.
func (m *Model) NextTimer() (time.Time, bool) {
	defer m.read()()
	var times []time.Time
	for _, u := range m.allUnits() {
		if u.failed != nil && m.willRetry(u) {
			times = append(times, u.retryAt)
		}
		if u.app.heir == u {
			times = append(times, u.app.handoverAt)
		}
		times = append(times, u.updateStatusAt)
	}
	for _, s := range m.secrets {
		times = append(times, s.rotateAt)
		for _, r := range s.revisions {
			times = append(times, r.expiredHookAt)
		}
	}
	if times = slices.DeleteFunc(times, m.due); len(times) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(times, time.Time.Compare), true
}
