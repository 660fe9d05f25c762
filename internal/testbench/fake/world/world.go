// Package world joins juju.Client to the model in memory, for tests of the base
// charm and the packages below it.
package world

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/juju"
)

// World is a model whose mistakes fail a test. Unit 0 of each application leads.
type World struct {
	*model.Model
	t *testing.T
}

// New returns an empty model.
func New(t *testing.T) *World {
	return &World{Model: model.New(model.Options{}), t: t}
}

// Add deploys the charm in a folder. It runs no hook.
func (w *World) Add(app string, dir fs.FS, units int) {
	charm, err := model.ReadCharm(dir)
	require.NoError(w.t, err)
	require.NoError(w.t, w.Deploy(app, charm, model.DeployOptions{Units: units}))
}

// Relate integrates two endpoints. It runs no hook.
func (w *World) Relate(a, b string) int {
	id, err := w.Integrate(a, b)
	require.NoError(w.t, err)
	return id
}

// Idle runs the hooks that are owed with a charm that does nothing.
func (w *World) Idle() {
	require.NoError(w.t, w.Settle(func(*model.Hook) int { return 0 }))
}

// Do runs code on a unit as a hook that commits, and returns the tools it called.
func (w *World) Do(unit string, code func(*juju.Client)) [][]string {
	hook, err := w.Exec(unit)
	require.NoError(w.t, err)
	code(w.Client(hook))
	require.NoError(w.t, hook.Finish(0))
	return hook.Calls()
}

// Client returns the client of a running hook.
func (w *World) Client(hook *model.Hook) *juju.Client {
	env := hook.Env()
	read, err := juju.ReadHook(func(name string) string { return env[name] })
	require.NoError(w.t, err)
	return juju.NewClient(read, Tools(hook))
}

// Runner makes a juju.Runner of a function.
type Runner func(tool string, args []string, stdin []byte) (juju.Output, error)

// Run implements juju.Runner.
func (r Runner) Run(tool string, args []string, stdin []byte) (juju.Output, error) {
	return r(tool, args, stdin)
}

// Tools returns the hook tools of a running hook.
func Tools(hook *model.Hook) Runner {
	return func(tool string, args []string, stdin []byte) (juju.Output, error) {
		stdout, stderr, code := hook.Tool(tool, args, stdin)
		return juju.Output{Code: code, Stdout: stdout, Stderr: stderr}, nil
	}
}

// Must returns the value of a call that the test needs to succeed.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
