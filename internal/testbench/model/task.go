package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// The states of a task.
const (
	TaskPending   = "pending"
	TaskRunning   = "running"
	TaskCompleted = "completed"
	TaskFailed    = "failed"
)

// Task is one run of an action or a command on one unit.
type Task struct {
	ID     int
	Unit   string
	Action string
	Params map[string]any
	Status string
	// Message says why the task failed.
	Message string
	// Results holds strings and maps of the same, from action-set.
	Results        map[string]any
	Log            []LogEntry
	Stdout, Stderr string
	ExitCode       int

	Enqueued, Started, Completed time.Time

	command string
}

// Done reports whether the task has ended, well or not.
func (t Task) Done() bool { return t.Status == TaskCompleted || t.Status == TaskFailed }

// RunAction queues an action on a unit, or on "<application>/leader", and
// returns the task's id. The unit is then owed it like a hook.
func (m *Model) RunAction(unitName, name string, params map[string]any) (int, error) {
	var id int
	err := m.withUnit(unitName, func(u *unit) error {
		actions := u.pod.template.charm.actions
		a, ok := actions[name]
		if !ok {
			return fmt.Errorf("action %q not defined on unit %q (the charm has: %s)", name, u.name, listOf(actions))
		}
		params, err := a.prepare(params)
		if err != nil {
			return fmt.Errorf("cannot run action %q: %w", name, err)
		}
		id, err = m.enqueue(u, &Task{Action: name, Params: params})
		return err
	})
	return id, err
}

// RunCommand queues a shell command, as "juju exec" does, and returns the
// task's id. See [Hook.Command].
func (m *Model) RunCommand(unitName, command string) (int, error) {
	var id int
	err := m.withUnit(unitName, func(u *unit) (err error) {
		id, err = m.enqueue(u, &Task{Action: "juju-exec", Params: map[string]any{"command": command}, command: command})
		return err
	})
	return id, err
}

func (m *Model) enqueue(u *unit, t *Task) (int, error) {
	if u.life == dead {
		return 0, fmt.Errorf("unit %q has been removed", u.name)
	}
	t.ID, t.Unit, t.Status, t.Enqueued, t.Results = len(m.tasks)+1, u.name, TaskPending, m.now(), map[string]any{}
	m.tasks = append(m.tasks, t)
	return t.ID, nil
}

// Task returns a task by its id.
func (m *Model) Task(id int) (Task, error) {
	defer m.read()()
	if id < 1 || id > len(m.tasks) {
		return Task{}, fmt.Errorf("task %d not found", id)
	}
	t := *m.tasks[id-1]
	t.Params, t.Results, t.Log = copyTree(t.Params), copyTree(t.Results), slices.Clone(t.Log)
	return t, nil
}

func copyTree(tree map[string]any) map[string]any {
	result := copyOf(tree)
	for key, value := range result {
		if branch, ok := value.(map[string]any); ok {
			result[key] = copyTree(branch)
		}
	}
	return result
}

func (m *Model) taskEvents(u *unit) []Event {
	for _, t := range m.tasks {
		switch {
		case t.Unit != u.name || t.Status != TaskPending:
		case t.Action == "juju-exec":
			return []Event{{Kind: Exec, Task: t.ID}}
		default:
			return []Event{{Kind: Action, Action: t.Action, Task: t.ID}}
		}
	}
	return nil
}

func (m *Model) cancelTasks(u *unit) {
	for _, t := range m.tasks {
		if t.Unit == u.name && t.Status == TaskPending {
			t.Status, t.Message, t.Completed = TaskFailed, "unit removed", m.now()
		}
	}
}

func (h *Hook) startTask() {
	h.task = h.m.tasks[h.event.Task-1]
	h.task.Status, h.task.Started, h.command = TaskRunning, h.m.now(), h.task.command
	if h.u.failed == nil {
		h.m.setAgentStatus(h.u, "executing", "running action "+h.task.Action)
	}
}

func (h *Hook) endTask(failure string) {
	t := h.task
	t.Status, t.Message, t.Completed = TaskCompleted, cmp.Or(failure, t.Message), h.m.now()
	if t.Message != "" {
		t.Status = TaskFailed
	}
}
