package opensearch

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/containers"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/configfile"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata/config and testdata/wire")

func TestRenderedConfig(t *testing.T) {
	plugins := []string{search.KNN, search.Security}
	for name, test := range map[string]struct {
		image  sim.Image
		config map[string]string
	}{
		"default": {sim.Image{Version: "3.5.0", Plugins: plugins}, map[string]string{"cluster_name": "golden"}},
		"rock": {sim.Image{Version: "2.19.1", Plugins: plugins, Rock: true, MaxMapCount: 65530}, map[string]string{
			"cluster_name": "my cluster", "roles": "cluster_manager,data.warm", "heap_size": "2g", "plugin_opensearch_knn": "false",
			"plugins": `reindex: {allowlist: ["a:1", "*.b:*"]}`, "settings": "cluster.metadata.note: \"one\\nnode.name: two # 'x'\"\nsearch: {max_buckets: 7}",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Images[name] = test.image
			r.Deploy(name, model.DeployOptions{Units: 3, Config: test.config})
			r.Until("the founder is started", func() bool { return r.Unit(0).Starts > 0 })
			var all strings.Builder
			for _, file := range []string{
				"opensearch.yml", "unicast_hosts.txt", "jvm.options.d/charm.options", "log4j2.properties", "opensearch-security/config.yml",
				"opensearch-security/internal_users.yml", "opensearch-security/roles_mapping.yml", "opensearch-security/tenants.yml",
			} {
				all.WriteString("-- " + file + " --\n" + r.Unit(0).File(file))
			}
			golden := filepath.Join("testdata", "config", name+".txtar")
			if *update {
				require.NoError(t, os.WriteFile(golden, []byte(all.String()), 0o600))
			}
			wanted, err := os.ReadFile(golden)
			require.NoError(t, err)
			assert.Equal(t, string(wanted), all.String(), "if the change is meant, run the test with -update")
			r.settle()
			r.requireActive()
		})
	}
}

func rewrite[T stored.Format](data []byte) ([]byte, error) {
	value, err := stored.Decode[T](data)
	return stored.Encode(value), err
}

// leaves flattens JSON to its values by path.
func leaves(path string, value any, into map[string]any) map[string]any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			leaves(path+"/"+key, child, into)
		}
	case []any:
		for i, child := range value {
			leaves(path+"/"+strconv.Itoa(i), child, into)
		}
	default:
		into[path] = value
	}
	return into
}

// The files in testdata/v1 are what deployments hold, so they never change.
func TestVersion1OfEachFormatIsStillRead(t *testing.T) {
	read := func(t *testing.T, name string) []byte {
		t.Helper()
		data, err := os.ReadFile(filepath.Join("testdata", "v1", name+".json"))
		require.NoError(t, err)
		return data
	}
	for name, rewrite := range map[string]func([]byte) ([]byte, error){
		"ledger": rewrite[node.Ledger], "image": rewrite[node.Image], "boot": rewrite[node.Boot], "secrets": rewrite[node.Secrets],
		"run": rewrite[node.Run], "failure": rewrite[node.Failure], "live": rewrite[node.Live], "watch": rewrite[node.Watch],
		"metrics": rewrite[node.Metrics], "serving": rewrite[node.Serving], "full": rewrite[node.FullVolumes],
		"shared": rewrite[peer.Shared], "unit": rewrite[peer.Unit],
		"application": rewrite[peer.Application], "orders": rewrite[peer.Decisions], "forwarded": rewrite[peer.Forwarded],
		"objects": rewrite[object.Record], "analyzers": rewrite[configfile.Record], "written": rewrite[node.Written],
		"passwords": rewrite[peer.Passwords], "contents": rewrite[peer.Contents], "shared-files": rewrite[peer.Shared],
		"rotation": rewrite[unit.Rotation], "unanswered": rewrite[node.Unanswered], "shared-outside": rewrite[peer.Shared],
		"departure": rewrite[cluster.Departure], "hold": rewrite[cluster.Hold], "succession": rewrite[cluster.Succession],
	} {
		t.Run(name, func(t *testing.T) {
			var before, after struct{ Data any }
			rewritten, err := rewrite(read(t, name))
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(read(t, name), &before))
			require.NoError(t, json.Unmarshal(rewritten, &after))
			kept := leaves("", after.Data, map[string]any{})
			for path, value := range leaves("", before.Data, map[string]any{}) {
				assert.Equal(t, value, kept[path], path)
			}
		})
	}
	t.Run("ownership", func(t *testing.T) {
		record := setting.Text(string(read(t, "ownership")))
		defaults, err := cluster.KnownDefaults(api.Settings{Persistent: setting.Map{"cluster.metadata.juju.settings": record}})
		require.NoError(t, err)
		assert.Equal(t, setting.Map{dynamicKey: setting.Text("65535")}, defaults)

		// The digest in it says that this value is ours to undo.
		r := deployed(t, "3.5", 1)
		r.Cluster().Persistent = setting.Map{"cluster.metadata.juju.settings": record, dynamicKey: setting.Text("7")}
		r.Unit(0).RepeatHook()
		assert.Empty(t, r.Cluster().Persistent)
	})
}

// tool runs a hook tool on a unit, as juju exec does, and commits.
func (r rig) tool(u *sim.Unit, name string, args ...string) {
	r.t.Helper()
	hook, err := r.Model.Exec(u.Name)
	r.Must(err)
	_, stderr, code := hook.Tool(name, args, nil)
	require.Zero(r.t, code, string(stderr))
	r.Must(hook.Finish(0))
}

func TestNewerFormatIsRefusedAndKept(t *testing.T) {
	const newer = `{"version":2,"data":"from the future"}`
	// Each plants the newer data, and returns a way to read it back.
	places := map[string]func(rig) func() string{
		"secret": func(r rig) func() string {
			secret, err := r.Model.Secret(authorityLabel)
			r.Must(err)
			r.tool(r.Leader(), "secret-set", secret.URI, "version=2", "content="+newer)
			return func() string {
				secret, _ := r.Model.Secret(authorityLabel)
				return secret.Content["content"]
			}
		},
		"cluster setting": func(r rig) func() string {
			const key = cluster.RecordPrefix + "settings"
			r.Cluster().Persistent[key] = setting.Text(newer)
			return func() string { return r.Cluster().Persistent[key].String() }
		},
	}
	for owner, flags := range map[string][]string{sim.App: {"--app"}, sim.App + "/0": nil} {
		places["bag of "+owner] = func(r rig) func() string {
			id := r.Model.RelationIDs(sim.App, "opensearch-peers")[0]
			r.tool(r.Leader(), "relation-set", append(flags, "-r", strconv.Itoa(id), peer.Key+"="+newer)...)
			return func() string { return r.Model.Bag(id, owner)[peer.Key] }
		}
	}
	for _, file := range []string{node.LedgerFile, node.ImageFile, node.StagedFile, node.SecretsFile, node.LiveFile} {
		places[filepath.Base(file)] = func(r rig) func() string {
			files := r.Unit(0).Pebble.Files
			r.Must(files.Write(file, []byte(newer), containers.Owner{}, 0o600))
			return func() string {
				data, _ := files.Read(file)
				return string(data)
			}
		}
	}
	for name, plant := range places {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", 1)
			readBack := plant(r)
			r.configure("settings", dynamicKey+": 7")
			r.assertStatus("^blocked: .*" + regexp.QuoteMeta(stored.ErrNewer.Error()))
			assert.Equal(t, newer, readBack()) //nolint:testifylint // The very bytes must stay.
			assert.NotNil(t, r.Cluster(), "the node keeps serving")
		})
	}
}
