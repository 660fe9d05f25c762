package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const operationModule = "juju.worker.uniter.operation"

// LogEntry is one line of the model's log.
type LogEntry struct {
	Time time.Time
	// Unit is empty for a line of the controller's.
	Unit    string
	Level   string
	Module  string
	Message string
}

// Log returns the model's log, without its first skip entries.
func (m *Model) Log(skip int) []LogEntry {
	defer m.read()()
	return slices.Clone(m.log[min(max(skip, 0), len(m.log)):])
}

// Record adds a line to the model's log, at the present time.
func (m *Model) Record(entry LogEntry) {
	defer m.read()()
	entry.Time = m.now()
	m.log = append(m.log, entry)
}

func (m *Model) logf(u *unit, level, module, format string, args ...any) {
	m.log = append(m.log, LogEntry{Time: m.now(), Unit: u.name, Level: level, Module: module, Message: fmt.Sprintf(format, args...)})
}

// Stdout takes what the hook's process printed: it is logged at DEBUG, and
// joins a task's results.
func (h *Hook) Stdout(text string) {
	defer h.m.read()()
	if h.task != nil {
		h.task.Stdout += text
	}
	h.logOutput("DEBUG", text)
}

// Stderr is Stdout for the other stream, which is logged at WARNING.
func (h *Hook) Stderr(text string) {
	defer h.m.read()()
	if h.task != nil {
		h.task.Stderr += text
	}
	h.logOutput("WARNING", text)
}

func (h *Hook) logOutput(level, text string) {
	if h.event.Kind == Exec {
		return
	}
	for line := range strings.Lines(text) {
		h.m.logf(h.u, level, "unit."+h.u.name+"."+h.event.Name(), "%s", strings.TrimSuffix(line, "\n"))
	}
}

// Hooks lists the hooks that have begun on units of this name, oldest first.
func (m *Model) Hooks(unitName string) []Event {
	defer m.read()()
	return slices.Clone(m.hooks[unitName])
}

// LogLevels lists the levels of the log, least severe first.
func LogLevels() []string { return []string{"TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"} }
