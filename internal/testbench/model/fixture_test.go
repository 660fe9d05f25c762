package model_test

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
)

const (
	metadata = `
name: demo
summary: s
description: d
containers: {box: {resource: image, mounts: [{storage: data, location: /srv}]}}
resources: {image: {type: oci-image}, extra: {type: file, filename: extra.zip}}
storage: {data: {type: filesystem, location: /data}}
peers: {peers: demo_peers}
provides: {feed: {interface: demo}}
requires: {source: {interface: demo, limit: 1}}
`
	config = `
options:
  text: {default: hello}
  count: {type: int, default: 1}
  ratio: {type: float, default: 1}
  flag: {type: boolean}
  token: {type: secret}
`
	actions = `
backup:
  params:
    name: {type: string}
    keep: {type: integer, default: 3, minimum: 1}
    where: {type: object, properties: {zone: {type: string, default: a}}}
  required: [name]
  additionalProperties: false
`
)

func charmFiles(metadata, config, actions string) fstest.MapFS {
	return fstest.MapFS{
		"metadata.yaml": {Data: []byte(metadata)},
		"config.yaml":   {Data: []byte(config)},
		"actions.yaml":  {Data: []byte(actions)},
	}
}

// world is a model with a clock that the test moves. With seed 0 its first
// application's peer relation has id 0, and unit 0 leads.
type world struct {
	*model.Model
	t     require.TestingT
	charm *model.Charm
	now   time.Time
	ran   map[string][]string
}

func newWorld(t require.TestingT, seed uint64) *world {
	charm, err := model.ReadCharm(charmFiles(metadata, config, actions))
	require.NoError(t, err)
	w := &world{t: t, charm: charm, now: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC), ran: map[string][]string{}}
	w.Model = model.New(model.Options{Seed: seed, Now: func() time.Time { return w.now }})
	return w
}

// started gives a settled application "a", whose hooks so far are forgotten.
func started(t *testing.T, units int) *world {
	w := newWorld(t, 0)
	w.deploy("a", units)
	w.settle()
	return w
}

// related adds "b", of one unit, which requires a's feed in relation 2.
func related(t *testing.T, units int) *world {
	w := started(t, units)
	w.deploy("b", 1)
	_, err := w.Integrate("a:feed", "b")
	require.NoError(t, err)
	w.settle()
	return w
}

func (w *world) ok(err error) { require.NoError(w.t, err) }

func (w *world) deploy(name string, units int) {
	w.ok(w.Deploy(name, w.charm, model.DeployOptions{Units: units}))
}

func (w *world) record(h *model.Hook) int {
	w.ran[h.Unit()] = append(w.ran[h.Unit()], strings.TrimSpace(h.Event().Name()+" "+h.Event().RemoteUnit))
	return 0
}

// settle runs what is owed, and returns the hooks of each unit.
func (w *world) settle() map[string][]string {
	w.ran = map[string][]string{}
	w.ok(w.Settle(w.record))
	return w.ran
}

// begin starts a unit's next hook, which must be the named one.
func (w *world) begin(unit, name string) *model.Hook {
	h, ok := w.Begin(unit)
	require.True(w.t, ok, "%s is owed nothing, not %s", unit, name)
	require.Equal(w.t, name, h.Event().Name())
	return h
}

func (w *world) owesNothing(unit string) {
	if h, ok := w.Begin(unit); ok {
		require.Fail(w.t, "unexpected hook", "%s is owed %s", unit, h.Event().Name())
	}
}

// open starts a context with hook tools.
func (w *world) open(unit string) *model.Hook {
	h, err := w.Exec(unit)
	w.ok(err)
	return h
}

// tool runs a command line that must succeed, and returns its output.
func (w *world) tool(h *model.Hook, line string) string {
	argv := strings.Fields(line)
	stdout, stderr, code := h.Tool(argv[0], argv[1:], nil)
	require.Zero(w.t, code, "%s: %s", line, stderr)
	return strings.TrimSuffix(string(stdout), "\n")
}

func (w *world) refused(h *model.Hook, line string, code int, text string) {
	argv := strings.Fields(line)
	stdout, stderr, got := h.Tool(argv[0], argv[1:], nil)
	assert.Equal(w.t, code, got, line)
	assert.Empty(w.t, stdout, line)
	assert.Regexp(w.t, `^ERROR .*\n$`, string(stderr), line)
	assert.Contains(w.t, string(stderr), text, line)
}

// exec runs and commits command lines, and returns the output of the last.
func (w *world) exec(unit string, lines ...string) string {
	h := w.open(unit)
	var output string
	for _, line := range lines {
		output = w.tool(h, line)
	}
	w.ok(h.Finish(0))
	return output
}

// execRefused is refused in a context of its own.
func (w *world) execRefused(unit, line, text string) {
	h := w.open(unit)
	w.refused(h, line, 1, text)
	w.ok(h.Finish(0))
}
