package backup

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// rig is the charm as the plugin sees it: Juju's hook tools and a
// Cluster. OpenSearch, real or fake, is behind its client.
type rig struct {
	t       *testing.T
	client  *api.Client
	uuid    string
	version string
	unit    juju.Unit
	now     time.Time
	// pause is how long a Sleep really takes.
	pause time.Duration
	// before may fail a call, or panic as a hook that is killed.
	before func(call string) error

	// bag is the provider's, and nil while there is no relation.
	bag juju.Bag
	// moreBags are the relations besides that one, with their providers' databags.
	moreBags map[string]juju.Bag
	options  options
	// pluginOptions are those of the backup plugin.
	pluginOptions juju.Bag
	behind        []juju.Unit

	remembered string
	// digestKey is the content of the secret, or nil.
	digestKey   map[string]string
	wake        time.Time
	restarts    []string
	calls, logs []string
}

func newRig(t *testing.T, url string, transport http.RoundTripper, uuid string) *rig {
	return &rig{
		t: t, client: api.New(url, transport), uuid: uuid, version: "3.5.0", unit: "db/0",
		now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
	}
}

// hook returns the service of a new hook.
func (r *rig) hook() Service {
	r.calls, r.wake = nil, time.Time{}
	given := map[string]plugins.Value{}
	for name, value := range r.pluginOptions {
		given[name] = *plugins.Text(value)
	}
	return Service{Drivers: Registered(), Cluster: r, In: plugins.Input{
		Juju: juju.NewClient(juju.Hook{Unit: r.unit}, r), Enabled: true, Version: r.version,
		Installed: map[string]plugins.Installed{s3Plugin: {}, azurePlugin: {}, gcsPlugin: {}}, Options: given, Remembered: r.remembered,
	}}
}

// pass runs the leader's pass and returns its status, which is zero if all is well.
func (r *rig) pass() juju.Status {
	r.t.Helper()
	err := r.hook().Reconcile(r.t.Context())
	status, ok := errors.AsType[juju.Status](err)
	if !ok {
		require.NoError(r.t, err)
	}
	return status
}

// diff returns what the plugin wants of the nodes.
func (r *rig) diff() (plugins.Diff, error) { return Registered().Diff(r.hook().In) }

func (r *rig) settled() {
	r.t.Helper()
	require.Zero(r.t, r.pass())
}

func (r *rig) shows(state juju.State, text string) {
	r.t.Helper()
	status := r.pass()
	require.Contains(r.t, status.Message, text)
	require.Equal(r.t, state, status.State)
}

func (r *rig) create() string {
	r.t.Helper()
	id, status, err := r.hook().Create(r.t.Context(), true)
	require.NoError(r.t, err)
	require.Equal(r.t, "success", status)
	return id
}

func (r *rig) restore(request RestoreRequest) ([]string, error) {
	outcome, err := r.hook().Restore(r.t.Context(), request)
	return outcome.indices, err
}

// dieAtRestore runs a hook that dies as it asks OpenSearch to restore.
func (r *rig) dieAtRestore(hook func()) {
	r.t.Helper()
	r.before = func(call string) error {
		if strings.Contains(call, "_restore") {
			panic("killed")
		}
		return nil
	}
	require.PanicsWithValue(r.t, "killed", hook)
	r.before = nil
}

func (r *rig) called(text string) bool {
	return slices.ContainsFunc(r.calls, func(call string) bool { return strings.Contains(call, text) })
}

func (r *rig) Do(ctx context.Context, method, path string, body, result any) error {
	call := method + " " + path
	if r.before != nil {
		if err := r.before(call); err != nil {
			return err
		}
	}
	r.calls = append(r.calls, call)
	return r.client.Do(ctx, method, path, body, result)
}

// Settings is not among the calls, since the pass has read them anyway.
func (r *rig) Persistent(ctx context.Context, key string) (string, error) {
	settings, err := r.client.Settings(ctx)
	return settings.Persistent[key].String(), err
}

func (r *rig) UUID() string        { return r.uuid }
func (r *rig) Behind() []juju.Unit { return r.behind }
func (r *rig) Remembered() string  { return r.remembered }
func (r *rig) WakeAt(at time.Time) { r.wake = at }
func (r *rig) Now() time.Time      { return r.now }

func (r *rig) Remember(text string) error {
	r.remembered = text
	return nil
}

func (r *rig) RequestRestart(reason string) error {
	r.restarts = append(r.restarts, reason)
	return nil
}

func (r *rig) Sleep(ctx context.Context, d time.Duration) error {
	r.now = r.now.Add(d)
	time.Sleep(r.pause)
	return ctx.Err()
}

func (r *rig) Run(tool string, args []string, _ []byte) (juju.Output, error) {
	var answer any
	switch tool {
	case "config-get":
		answer = r.options
	case "relation-ids":
		if r.bag != nil && args[0] == s3Endpoint {
			answer = []string{s3Endpoint + ":7"}
		}
		for id := range r.moreBags {
			if strings.HasPrefix(id, args[0]+":") {
				answer = []string{id}
			}
		}
	case "relation-list":
		answer = "s3"
	case "relation-get":
		answer = r.bag
		for id, bag := range r.moreBags {
			if slices.Contains(args, id) {
				answer = bag
			}
		}
	case "secret-get", "secret-info-get":
		if r.digestKey == nil {
			return juju.Output{Code: 1, Stderr: []byte("ERROR secret not found")}, nil
		}
		answer = r.digestKey
		if tool == "secret-info-get" {
			answer = map[string]struct{}{"id": {}}
		}
	case "secret-add":
		r.digestKey = map[string]string{}
		for _, arg := range args {
			if key, file, ok := strings.Cut(arg, "#file="); ok {
				content, err := os.ReadFile(file)
				require.NoError(r.t, err)
				r.digestKey[key] = string(content)
			}
		}
	case "secret-remove":
		r.digestKey = nil
	case "is-leader":
		answer = r.unit == "db/0"
	case "juju-log", "action-log":
		r.logs = append(r.logs, args[len(args)-1])
	default:
		r.t.Fatalf("unexpected hook tool %s", tool)
	}
	out, err := json.Marshal(answer)
	return juju.Output{Stdout: out}, err
}

// with returns a copy of bag with the given keys and values.
func with(bag juju.Bag, changes ...string) juju.Bag {
	bag = maps.Clone(bag)
	for pair := range slices.Chunk(changes, 2) {
		bag[pair[0]] = pair[1]
	}
	return bag
}
