package opensearch

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/charm"
	"opensearch-charm/internal/model"
	"opensearch-charm/internal/sim"
	_ "opensearch-charm/plugins/builtin"
)

// charmFiles is the packed charm less its manifests, which a test that is about
// them adds.
var charmFiles = sync.OnceValue(func() fstest.MapFS {
	files := fstest.MapFS{"dispatch": {Data: []byte("the binary")}}
	for _, name := range []string{"metadata.yaml", "config.yaml", "actions.yaml", "workload_version"} {
		data, err := fs.ReadFile(os.DirFS("../.."), name)
		if err != nil {
			panic(err)
		}
		files[name] = &fstest.MapFile{Data: data}
	}
	return files
})

func buildIn(env charm.Environment, outside sim.World) (*charm.Charm, error) {
	return build(env, world{now: outside.Now, sleep: outside.Sleep, transport: outside.Transport})
}

// rig is a model in one test.
type rig struct {
	*sim.Rig
	t *testing.T
}

// newRig returns an empty model. With SIM_TRACE set, a test that fails tells all
// that happened in it.
func newRig(t *testing.T) rig {
	t.Helper()
	r := sim.New(t, buildIn, charmFiles(), 0)
	t.Cleanup(func() {
		r.Close()
		if t.Failed() && os.Getenv("SIM_TRACE") != "" {
			t.Log("\n" + r.Trace())
		}
	})
	return rig{r, t}
}

// deployed returns a cluster that is active, with its effects cleared. Options
// are names and values in turn.
func deployed(t *testing.T, image string, units int, options ...string) rig {
	t.Helper()
	r := newRig(t)
	r.Deploy(image, model.DeployOptions{Units: units})
	r.Config(options...)
	r.settle()
	r.requireActive()
	r.Effects = nil
	return r
}

// settle runs until all is quiet, and proves that a repeated event changes nothing.
func (r rig) settle() {
	r.t.Helper()
	r.Settle()
	r.Repeat()
}

// configure sets options, and settles.
func (r rig) configure(pairs ...string) {
	r.t.Helper()
	r.Config(pairs...)
	r.settle()
}

func (r rig) requireActive() {
	r.t.Helper()
	require.Equal(r.t, slices.Repeat([]string{"active"}, len(r.Units())), r.Statuses())
	require.NotNil(r.t, r.Cluster())
	require.Len(r.t, r.Cluster().Members, len(r.Units()))
}

// assertStatus matches every unit's status against a regular expression.
func (r rig) assertStatus(pattern string) {
	r.t.Helper()
	for _, u := range r.Units() {
		assert.Regexp(r.t, pattern, u.Status(), u.Name)
	}
}

// assertEffective checks the value that is in force on every node.
func (r rig) assertEffective(key, value string) {
	r.t.Helper()
	for _, u := range r.Units() {
		require.NotNil(r.t, u.Node, u.Name)
		assert.Equal(r.t, value, u.Node.Effective(key), "%s on %s", key, u.Name)
	}
}

// assertStarts checks how many JVMs each unit has started.
func (r rig) assertStarts(counts ...int) {
	r.t.Helper()
	var starts []int
	for _, u := range r.Units() {
		starts = append(starts, u.Starts)
	}
	assert.Equal(r.t, counts, starts, "starts")
}

// effects returns those that contain a text.
func (r rig) effects(text string) []string {
	return slices.DeleteFunc(slices.Clone(r.Effects), func(effect string) bool { return !strings.Contains(effect, text) })
}
