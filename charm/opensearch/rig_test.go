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
	"golang.org/x/crypto/bcrypt"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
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
	return build(env, unit.World{Now: outside.Now, Sleep: outside.Sleep, Transport: outside.Transport, HashCost: bcrypt.MinCost})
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
	chooseJuju(t, r)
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

// restarted lists the units whose node the charm has restarted, in order.
func (r rig) restarted() []string {
	var units []string
	for _, effect := range r.effects("pebble restart opensearch") {
		units = append(units, strings.Fields(effect)[0])
	}
	return units
}

// until runs until a hook has had an effect that contains a text.
func (r rig) until(text string) {
	r.t.Helper()
	before := len(r.effects(text))
	r.Until(text, func() bool { return len(r.effects(text)) > before })
}

// failing makes every call that contains a text fail, until Inject is cleared.
func (r rig) failing(text string) {
	r.Inject = func(call sim.Call) sim.Fault {
		if strings.Contains(call.What, text) {
			return sim.Fail
		}
		return sim.None
	}
}

// action runs an action that must succeed.
func (r rig) action(u *sim.Unit, name string, params map[string]any) map[string]any {
	r.t.Helper()
	task := r.Action(u, name, params)
	require.Equal(r.t, model.TaskCompleted, task.Status, task.Message)
	return task.Results
}

// addSecret makes a granted user secret for the secure_settings option.
func (r rig) addSecret(settings string) (uri string) {
	r.t.Helper()
	uri, err := r.Model.AddSecret("keys", map[string]string{"settings": settings})
	r.Must(err)
	r.Must(r.Model.GrantSecret(uri, sim.App))
	return uri
}

func (r rig) updateSecret(settings string) {
	r.t.Helper()
	r.Must(r.Model.UpdateSecret("keys", map[string]string{"settings": settings}))
	r.settle()
}

// assertSecret checks the keystore entry that every node has loaded.
func (r rig) assertSecret(key, value string) {
	r.t.Helper()
	for _, u := range r.Units() {
		require.NotNil(r.t, u.Node, u.Name)
		assert.Equal(r.t, value, string(u.Node.Keystore[key]), "%s on %s", key, u.Name)
	}
}

// put writes a file of the node's config folder, as somebody other than the charm.
func (r rig) put(u *sim.Unit, name string, content []byte) {
	r.t.Helper()
	r.Must(u.Pebble.Files.Write(u.Machine.ConfigDir+"/"+name, content, u.Machine.User, 0o600))
}

// log returns all that the units have logged.
func (r rig) log() string {
	var lines []string
	for _, entry := range r.Model.Log(0) {
		lines = append(lines, entry.Message)
	}
	return strings.Join(lines, "\n")
}

// Keys of the fake's catalog.
const (
	dynamicKey = "search.max_buckets"
	staticKey  = "thread_pool.write.queue_size"
	// undefaultedKey is dynamic, and no API shows its default.
	undefaultedKey = "logger.org.opensearch.http"
	knnKey         = "knn.plugin.enabled"
	accessKey      = "s3.client.site.access_key"
	secretKey      = "s3.client.site.secret_key"
)

func s3Keys(secret string) string {
	return accessKey + ": someone\n" + secretKey + ": " + secret + "\n"
}
