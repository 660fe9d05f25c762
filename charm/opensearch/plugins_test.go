package opensearch

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
)

func zipOf(t *testing.T, files map[string]string) []byte {
	t.Helper()
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	require.NoError(t, writer.AddFS(tree))
	require.NoError(t, writer.Close())
	return out.Bytes()
}

// sitePlugin returns the files of a manifest that installs a zip of the OpenSearch
// plugin that it needs. An empty digest stands for the right one.
func sitePlugin(t *testing.T, version, needs, digest, manifest string) map[string]string {
	t.Helper()
	plugin := zipOf(t, map[string]string{"plugin-descriptor.properties": "name=" + needs + "\nclassname=a.B\nopensearch.version=" + version + "\n"})
	if digest == "" {
		digest = fmt.Sprintf("%x", sha256.Sum256(plugin))
	}
	manifest += fmt.Sprintf("\nformat: 1\nneeds: %s\narchives: [{file: plugin.zip, sha256: %q}]\n", needs, digest)
	return map[string]string{"plugin.zip": string(plugin), "site.yaml": manifest}
}

// resourceOf returns the resources of a deployment whose plugins resource holds the files.
func resourceOf(t *testing.T, files map[string]string) map[string]string {
	t.Helper()
	resource := filepath.Join(t.TempDir(), "plugins.archive")
	require.NoError(t, os.WriteFile(resource, zipOf(t, files), 0o600))
	return map[string]string{pluginsResource: resource}
}

// deployWithMailer deploys with a site's plugin in the resource: a manifest, and
// a zip that the image lacks.
func deployWithMailer(t *testing.T, units int, digest string) rig {
	t.Helper()
	r := newRig(t)
	r.Search.Catalog["mail.limit"] = search.Setting{Kind: search.Dynamic, Default: "1", Plugin: "mailer"}
	r.Search.Catalog["mail.retries"] = search.Setting{Kind: search.Dynamic, Default: "1", Plugin: "mailer"}
	r.Search.Catalog["mail.password"] = search.Setting{Kind: search.Secure, Plugin: "mailer"}
	r.Deploy("3.5", model.DeployOptions{Units: units, Resources: resourceOf(t, sitePlugin(t, "3.5.0", "mailer", digest, `
name: mail
options:
  limit: {type: integer, default: 3}
  retries: {type: integer}
  login: {type: secret}
settings:
  mail.limit: {live: true, value: "{{ .limit }}"}
  mail.retries: {live: true, value: "{{ .retries }}"}
keystore:
  mail.password: {live: false, value: '{{ secret .login "settings" }}'}
`))})
	r.settle()
	r.requireActive()
	return r
}

func TestSitePluginIsInstalledAndRemoved(t *testing.T) {
	r := deployWithMailer(t, 3, "")
	uri := r.addSecret("one")
	r.configure("plugins", "mail: {login: "+uri+"}")
	r.requireActive()
	r.assertEffective("mail.limit", "3")
	r.assertSecret("mail.password", "one")
	r.assertStarts(2, 2, 2)

	r.configure("plugins", "mail: {limit: 4, login: "+uri+"}")
	r.assertEffective("mail.limit", "4")
	r.Unit(1).DeletePod()
	r.settle()
	assert.Contains(t, r.Unit(1).Node.Plugins, "mailer")
	r.assertStarts(2, 3, 2)

	// The manifest says that a reload does not put this entry in force.
	r.updateSecret("two")
	r.assertSecret("mail.password", "two")
	r.assertStarts(3, 4, 3)

	r.configure("plugins", "")
	r.requireActive()
	r.assertStarts(4, 5, 4)
	assert.NotContains(t, r.Unit(0).Node.Plugins, "mailer")
	assert.Empty(t, r.Cluster().Persistent)
}

func TestSitePluginTakesANewOptionLiveWhileANodeIsDown(t *testing.T) {
	r := deployWithMailer(t, 3, "")
	r.configure("plugins", "mail: true")
	r.configure("suspend", "2")
	r.configure("plugins", "mail: {retries: 5}")
	assert.Equal(t, "5", r.Unit(0).Node.Effective("mail.retries"))
	r.configure("suspend", "")
	r.requireActive()
	r.assertStarts(2, 2, 3)
}

func TestZipWithTheWrongDigestIsNotInstalled(t *testing.T) {
	r := deployWithMailer(t, 2, fmt.Sprintf("%x", sha256.Sum256(nil)))
	r.configure("plugins", "mail: true", "settings", dynamicKey+": 7")
	assert.Regexp(t, "^blocked: .*its SHA-256 is", r.Leader().Status())
	r.assertEffective(dynamicKey, "7")
	r.assertStarts(1, 1)
	assert.Regexp(t, "(?m)^mail .*its SHA-256 is", r.action(r.Unit(1), "list-plugins", nil)["plugins"])
	r.configure("plugins", "")
	assert.Contains(t, r.Action(r.Unit(1), "plan", map[string]any{"plugins": "mail: true"}).Message, "its SHA-256 is")
}

func TestKNNIsUnloadedOn3UnlessAnIndexNeedsIt(t *testing.T) {
	r := deployed(t, "3.5", 3, "plugins", "knn: {index_threads: 2}")
	r.Cluster().Create(search.Index{Name: "vectors", Replicas: 1, Vectors: true})
	r.configure("plugins", "knn: false")
	assert.Regexp(t, `^blocked: .*indices need it: .*delete vectors`, r.Leader().Status())
	assert.Contains(t, r.Unit(2).Node.Plugins, search.KNN)

	r.Cluster().Delete("vectors")
	r.settle()
	r.requireActive()
	for _, u := range r.Units() {
		assert.NotContains(t, u.Node.Plugins, search.KNN)
	}

	r.Effects = nil
	r.configure("plugins", "knn: {index_threads: 4}")
	r.requireActive()
	r.assertEffective("knn.algo_param.index_thread_qty", "4")
	assert.Len(t, r.restarted(), 3)
}

func TestAKeyThatLeavesWithItsPluginHoldsUpNoOther(t *testing.T) {
	r := deployed(t, "3.5", 3, "plugins", "knn: {circuit_breaker: false}")
	// The key is held at its default while a node runs that booted with it. The
	// last of those goes with no turn, so no update has the new manager archive it.
	r.Config("plugins", "knn: false")
	r.Until("two nodes are back", func() bool {
		return len(r.restarted()) == 2 && len(r.Cluster().Members) == 3 && r.Cluster().Persistent[cluster.AllocationKey].String() == ""
	})
	for _, u := range r.Units() {
		if slices.Contains(u.Node.Plugins, search.KNN) {
			u.KillProcess()
		}
	}
	r.configure("settings", dynamicKey+": 7")
	r.assertStatus("^active")
	r.assertEffective(dynamicKey, "7")
	assert.NotContains(t, fmt.Sprint(r.Cluster().Persistent), "knn.")
}

func TestManifestsOfTheCharmAndTheImage(t *testing.T) {
	r := newRig(t)
	files := maps.Clone(charmFiles())
	shipped, err := fs.Glob(os.DirFS("../.."), manifestsFolder+"/*")
	require.NoError(t, err)
	for _, name := range shipped {
		data, err := os.ReadFile("../../" + name)
		require.NoError(t, err)
		files[name] = &fstest.MapFile{Data: data}
	}
	r.Dir = files
	image := r.Images["3.5"]
	image.Files = map[string]string{
		node.Home + "/plugins.d/buckets.yaml": "format: 1\nname: buckets\non_by_default: true\nsettings:\n  " + dynamicKey + ": {live: true, value: '7'}\n",
		node.Home + "/plugins.d/broken.yaml":  "format: 1\nname: broken\ncolour: red\n",
	}
	r.Images["site"] = image
	r.Deploy("site", model.DeployOptions{})
	r.settle()
	r.assertStatus(`^blocked: .*broken.yaml \(image\).*line 3`)
	r.assertEffective(dynamicKey, "7")
	listed := r.action(r.Unit(0), "list-plugins", nil)["plugins"]
	for _, row := range []string{"buckets +enabled +image +-", "knn +enabled +built-in +-", "ml-commons +unavailable +charm", "reindex +disabled"} {
		assert.Regexp(t, "(?m)^"+row, listed)
	}
}

func TestAManifestWhoseNameCannotBeReadKeepsItsPlugin(t *testing.T) {
	const file = node.Home + "/plugins.d/10-site.yaml"
	for name, plugin := range map[string]string{"of its own": "buckets", "that overrides another": "reindex"} {
		t.Run(name, func(t *testing.T) {
			manifest := "format: 1\nname: " + plugin + "\non_by_default: true\nsettings:\n  " + dynamicKey + ": {live: true, value: '7'}\n"
			r := newRig(t)
			image := r.Images["3.5"]
			image.Files = map[string]string{file: manifest}
			r.Images["site"] = image
			r.Deploy("site", model.DeployOptions{})
			r.settle()
			u := r.Unit(0)
			r.Must(u.Pebble.Files.Write(file, []byte(strings.Replace(manifest, "name:", "title:", 1)), u.Machine.User, 0o644))
			r.configure("settings", "cluster.max_shards_per_node: 9")
			r.assertStatus("^blocked: .*10-site.yaml")
			r.assertEffective(dynamicKey, "7")
			r.assertStarts(1)
		})
	}
}

func TestListPluginsSaysWhatIsPending(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.configure("suspend", "2", "plugins", `reindex: {allowlist: ["a:1"]}`)
	assert.Regexp(t, "(?m)^reindex +enabled +built-in +a restart$", r.action(r.Unit(1), "list-plugins", nil)["plugins"])
	assert.Regexp(t, "(?m)^reindex .* the node's start$", r.action(r.Unit(2), "list-plugins", nil)["plugins"])
	r.configure("suspend", "")
	assert.Regexp(t, "(?m)^reindex .* -$", r.action(r.Unit(1), "list-plugins", nil)["plugins"])
}

func TestPlanShowsTheDiffAndChangesNothing(t *testing.T) {
	r := deployed(t, "2.19", 2)
	r.configure("settings", dynamicKey+": 7")
	r.Effects = nil
	for _, u := range r.Units() {
		assert.Equal(t, map[string]any{"plan": "no changes", "restart": "no"}, r.action(u, "plan", nil))
		for _, test := range []struct{ option, value, row, restart string }{
			{"settings", dynamicKey + ": 8", "settings +" + dynamicKey + " +7 +8 +live", "no"},
			{"settings", "", "settings +" + dynamicKey + ` +7 +\(unset\) +live`, "no"},
			{"settings", staticKey + ": 1", "settings +" + staticKey + ` +\(unset\) +1 +restart`, "yes"},
			{"plugins", "knn: false", "knn +" + knnKey + ` +\(unset\) +false +live`, "no"},
			{"plugins", `reindex: {allowlist: ["a:1"]}`, `reindex +reindex.remote.allowlist .* restart`, "yes"},
		} {
			results := r.action(u, "plan", map[string]any{test.option: test.value})
			assert.Regexp(t, "(?m)^"+test.row+"$", results["plan"])
			assert.Equal(t, test.restart, results["restart"], test.value)
		}
		refused := r.Action(u, "plan", map[string]any{"settings": "node.name: mine"})
		assert.Equal(t, model.TaskFailed, refused.Status)
		assert.Contains(t, refused.Message, "node.name")
	}
	assert.Empty(t, r.Effects)
}

func TestPlanTellsOfASourceThatIsHeldAlready(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.configure("settings", "node.name: mine")
	results := r.action(r.Leader(), "plan", map[string]any{"settings": "node.name: yours\n" + dynamicKey + ": 7"})
	assert.Equal(t, "no changes", results["plan"])
	assert.Contains(t, results["warnings"], "node.name")
}

func TestPlanMasksSecrets(t *testing.T) {
	r := deployWithMailer(t, 1, "")
	plan := r.action(r.Leader(), "plan", map[string]any{"plugins": "mail: {login: " + r.addSecret("canary") + "}"})["plan"]
	assert.Regexp(t, `(?m)^mail +mail.password +\(unset\) +\(secret\) +restart$`, plan)
	assert.Regexp(t, `(?m)^mail +plugin mailer .* restart$`, plan)
	assert.NotContains(t, plan, "canary")
}
