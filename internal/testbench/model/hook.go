package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	firstRetryDelay = 5 * time.Second
	maxRetryDelay   = 5 * time.Minute
)

var errHookEnded = errors.New("the hook has already ended")

// Hook is a running hook, action or command. A unit has one at a time, until
// [Hook.Finish] or [Hook.Kill].
type Hook struct {
	m       *Model
	u       *unit
	pod     Pod
	event   Event
	id      string
	task    *Task
	forced  bool // was not owed, so ending it settles nothing
	command string
	calls   [][]string

	follower    bool
	leaderUntil time.Time
	config      map[string]any
	bagsRead    map[bagKey]map[string]string

	pending
}

// Begin starts the next hook that a unit is owed, if there is one.
func (m *Model) Begin(unitName string) (*Hook, bool) {
	defer m.read()()
	u, err := m.unit(unitName)
	if err != nil {
		return nil, false
	}
	if u.app.heir != nil && m.due(u.app.handoverAt) {
		m.advance()
	}
	events := m.owed(u)
	if len(events) == 0 {
		return nil, false
	}
	defer m.advance()
	return m.begin(u, events[m.pick(len(events))], false), true
}

// Force starts a hook that the unit is not owed. It commits like any other, but
// what the unit is owed stays the same, and failing does not put it in error.
func (m *Model) Force(unitName string, e Event) (*Hook, error) {
	var h *Hook
	err := m.withUnit(unitName, func(u *unit) error {
		switch {
		case u.running != nil:
			return fmt.Errorf("cannot start %s on %s: %s is running", e.Name(), u.name, u.running.event.Name())
		case u.life == dead:
			return fmt.Errorf("cannot start %s on %s: the unit has been removed", e.Name(), u.name)
		case u.pod.silent:
			return fmt.Errorf("cannot start %s on %s: its uniter has exited", e.Name(), u.name)
		case e.Kind == Action:
			return errors.New("cannot force an action: use RunAction")
		}
		e.Task = 0
		h = m.begin(u, e, true)
		return nil
	})
	return h, err
}

// Repeat forces the last hook that a unit completed.
func (m *Model) Repeat(unitName string) (*Hook, error) {
	var last Event
	err := m.withUnit(unitName, func(u *unit) error {
		if u.last == nil {
			return fmt.Errorf("cannot repeat a hook on %s: it has completed none", u.name)
		}
		last = *u.last
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.Force(unitName, last)
}

// Exec starts a context with hook tools and no event, as juju-exec does.
func (m *Model) Exec(unitName string) (*Hook, error) {
	return m.Force(unitName, Event{Kind: Exec})
}

// FailNextCommit makes the commit of the next hook that exits 0 on a unit fail.
func (m *Model) FailNextCommit(unitName string) error {
	return m.withUnit(unitName, func(u *unit) error {
		u.failCommit = true
		return nil
	})
}

// Resolve ends a unit's error state, as "juju resolved" does: the failed hook
// runs again at once, or counts as run.
func (m *Model) Resolve(unitName string, retry bool) error {
	return m.withUnit(unitName, func(u *unit) error {
		switch {
		case u.failed == nil:
			return fmt.Errorf("unit %q is not in an error state", u.name)
		case retry:
			u.resolved, u.retryAt = true, m.now()
		case u.running != nil:
			return fmt.Errorf("cannot skip the failed hook of %q while %s is running: try again", u.name, u.running.event.Name())
		default:
			m.seen(u, *u.failed)
			u.failed, u.retryDelay = nil, 0
			m.setAgentStatus(u, "idle", "")
		}
		return nil
	})
}

func (m *Model) begin(u *unit, e Event, forced bool) *Hook {
	h := &Hook{
		m: m, u: u, pod: m.describePod(u), event: e, forced: forced, pending: newPending(),
		id: fmt.Sprintf("%s-%s-%d", u.name, e.Name(), m.next()), bagsRead: map[bagKey]map[string]string{},
	}
	u.running = h
	if s := u.scopes[e.Relation]; e.isRelation() && s != nil {
		delete(s.cache, e.RemoteUnit)
	}
	switch {
	case e.Task != 0:
		h.startTask()
	case e.isHook():
		m.hooks[u.name] = append(m.hooks[u.name], e)
		if !forced {
			h.startOwedHook()
		}
	}
	return h
}

func (h *Hook) startOwedHook() {
	m, u, e := h.m, h.u, h.event
	u.again, u.resolved = nil, false
	if u.life == dying && (e.Kind == StorageDetaching || e.Kind == Stop || e.Kind == Remove) {
		u.app.markUnits()
	}
	switch {
	case e.Container != "":
		u.pod.take(e)
	case e.Kind == RelationCreated && u.life == alive:
		m.enterScopes(u)
	case e.Kind == ConfigChanged:
		u.configAnnounced = u.configDigest()
	case e.Kind == Install && !u.statusSet:
		m.setWorkloadStatus(u, "maintenance", "installing charm software")
	case e.Kind == Stop:
		m.setWorkloadStatus(u, "maintenance", "stopping charm software")
	case e.Kind == Remove:
		m.setWorkloadStatus(u, "maintenance", "cleaning up prior to charm deletion")
	}
	if e.Kind == UpdateStatus && u.failed == nil {
		return
	}
	message := "running " + e.Name() + " hook"
	if subject := cmp.Or(e.RemoteUnit, e.Secret); subject != "" {
		message += " for " + subject
	}
	m.setAgentStatus(u, "executing", message)
}

// Unit names the unit that the hook runs on.
func (h *Hook) Unit() string { return h.u.name }

// Event returns the reason for the hook.
func (h *Hook) Event() Event { return h.event }

// Pod describes the unit's pod as the hook began.
func (h *Hook) Pod() Pod { return h.pod }

// Command is the shell command given to [Model.RunCommand], if that began h.
func (h *Hook) Command() string { return h.command }

// Calls lists the hook tools called so far, each as its name and arguments.
func (h *Hook) Calls() [][]string {
	defer h.m.read()()
	return slices.Clone(h.calls)
}

// Finish ends the hook with its process's exit code. What it wrote is committed
// only on 0, or for a command on any code. The error says why the hook failed.
func (h *Hook) Finish(exit int) error {
	defer h.m.change()()
	if h.u.running != h {
		return errHookEnded
	}
	var err error
	if exit == 0 || h.event.Kind == Exec {
		err = h.commit()
	} else {
		err = fmt.Errorf("exit status %d", exit)
	}
	if h.task != nil {
		h.task.ExitCode = exit
	}
	if err != nil {
		h.fail(err.Error())
		return err
	}
	h.succeed()
	return nil
}

// Kill ends the hook as SIGTERM or SIGKILL does: nothing is committed, and a
// hook runs again with no error state. An action or a command fails.
func (h *Hook) Kill() {
	defer h.m.change()()
	switch {
	case h.u.running != h:
	case h.forced || !h.event.isHook():
		h.fail("terminated")
	default:
		h.m.logf(h.u, "WARNING", operationModule, "hook %q was terminated", h.event.Name())
		h.u.running, h.u.failed, h.u.again = nil, nil, &h.event
	}
}

func (h *Hook) succeed() {
	m, u, e := h.m, h.u, h.event
	u.running = nil
	switch {
	case h.task != nil:
		h.endTask("")
	case e.isHook():
		m.logf(u, "INFO", operationModule, "ran %q hook (via hook dispatching script: dispatch)", e.Name())
		u.last = &e
		if h.forced {
			return
		}
		m.seen(u, e)
		u.failed, u.retryDelay = nil, 0
		switch {
		case e.Kind == Stop:
			m.setWorkloadStatus(u, "maintenance", "")
		case e.Kind == Remove:
			m.setWorkloadStatus(u, "terminated", "")
		case e.Kind == Start && !u.statusSet:
			m.setWorkloadStatus(u, "unknown", "")
		}
	}
	m.rest(u)
}

func (h *Hook) fail(reason string) {
	m, u, e := h.m, h.u, h.event
	u.running = nil
	switch {
	case h.task != nil:
		h.endTask(reason)
	case e.isHook():
		m.logf(u, "ERROR", operationModule, "hook %q (via hook dispatching script: dispatch) failed: %s", e.Name(), reason)
		if h.forced {
			return
		}
		u.failed = &e
		u.retryDelay = min(max(2*u.retryDelay, firstRetryDelay), maxRetryDelay)
		if e.Container != "" {
			u.retryDelay = firstRetryDelay
			if e.Kind != PebbleReady {
				u.pod.replayNotices()
			}
		}
		u.retryAt = m.now().Add(m.jitter(u.retryDelay))
	}
	m.rest(u)
}

// rest sets the agent's status between hooks. It stays "executing" while
// another is owed.
func (m *Model) rest(u *unit) {
	switch {
	case u.failed != nil:
		m.setAgentStatus(u, "error", fmt.Sprintf("hook failed: %q", u.failed.Name()))
	case !u.installed || len(m.owed(u)) == 0:
		m.setAgentStatus(u, "idle", "")
	}
}
