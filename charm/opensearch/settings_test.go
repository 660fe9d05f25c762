package opensearch

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// whileDown changes the config while no node runs, and then lets them start.
func (r rig) whileDown(change func()) {
	r.t.Helper()
	r.configure("suspend", strings.Join(r.Model.Units(sim.App), ","))
	require.Empty(r.t, r.Search.Nodes())
	change()
	require.Empty(r.t, r.Search.Nodes(), "no node is started for the sake of its files")
	r.configure("suspend", "")
}

func TestKNNTogglesThroughTheAPIFirst(t *testing.T) {
	r := deployed(t, "2.19", 3)
	r.configure("plugin_opensearch_knn", "false")
	r.requireActive()
	r.assertEffective(knnKey, "false")
	calls := r.effects(" api ")
	require.Len(t, calls, 1)
	assert.Contains(t, calls[0], r.Leader().Name+" api PUT /_cluster/settings")
	assert.Less(t, slices.Index(r.Effects, calls[0]), slices.Index(r.Effects, r.effects("opensearch.yml")[0]))
	for _, u := range r.Units() {
		assert.Contains(t, u.File("opensearch.yml"), knnKey)
	}

	r.configure("plugin_opensearch_knn", "true")
	r.assertEffective(knnKey, "true")
	assert.Empty(t, r.Cluster().Persistent)
	assert.NotContains(t, r.Unit(1).File("opensearch.yml"), knnKey)
	r.assertStarts(1, 1, 1)
}

func TestKNNTogglesWhileTheNodeIsDown(t *testing.T) {
	r := deployed(t, "2.19", 1)
	r.whileDown(func() {
		r.configure("plugin_opensearch_knn", "false")
		assert.Contains(t, r.Unit(0).File("opensearch.yml"), knnKey)
		assert.Empty(t, r.effects(" api "))
	})
	r.requireActive()
	r.assertEffective(knnKey, "false")
	r.assertStarts(2)
}

func TestAPersistentValueDoesNotOutliveAChangeMadeWhileDown(t *testing.T) {
	r := deployed(t, "2.19", 1)
	r.configure("plugin_opensearch_knn", "false", "settings", dynamicKey+": 101")
	r.whileDown(func() { r.configure("plugin_opensearch_knn", "true", "settings", dynamicKey+": 555") })
	r.requireActive()
	r.assertEffective(knnKey, "true")
	r.assertEffective(dynamicKey, "555")
	r.assertStarts(2)
}

func TestChangesWhileDownCollapse(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.whileDown(func() {
		for _, settings := range []string{"no.such.key: 1", staticKey + ": 1", dynamicKey + ": 2\n" + staticKey + ": 3"} {
			r.configure("settings", settings)
		}
	})
	r.requireActive()
	r.assertEffective(dynamicKey, "2")
	r.assertEffective(staticKey, "3")
	r.assertStarts(2, 2, 2)
}

func TestOptionsAtDeployAreInForceAtTheFirstStart(t *testing.T) {
	r := newRig(t)
	r.Deploy("2.19", model.DeployOptions{Units: 3, Config: map[string]string{
		"plugin_opensearch_knn": "false", "settings": dynamicKey + ": 7\n" + staticKey + ": 8",
		"plugins": `reindex: {allowlist: ["a:9200"]}`, "cluster_name": "prod",
	}})
	r.settle()
	r.requireActive()
	r.assertStarts(1, 1, 1)
	for key, value := range map[string]string{
		knnKey: "false", dynamicKey: "7", staticKey: "8", "reindex.remote.allowlist": "[a:9200]", "cluster.name": "prod",
	} {
		for _, u := range r.Units() {
			assert.Equal(t, value, u.Node.Settings[key].String(), key)
		}
	}
}

func TestChangeDuringABoot(t *testing.T) {
	// The JVM reads its files some seconds after its start.
	revertedWhileBooting := func(t *testing.T, key string) rig {
		t.Helper()
		r := deployed(t, "3.5", 3)
		r.configure("settings", key+": 5")
		r.configure("settings", "")
		r.Unit(2).KillContainer()
		r.until("pebble start opensearch")
		r.Config("settings", key+": 5")
		r.Run(3 * time.Second)
		r.Effects = nil
		r.configure("settings", "")
		r.requireActive()
		return r
	}
	t.Run("of a static key", func(t *testing.T) {
		revertedWhileBooting(t, staticKey).assertEffective(staticKey, "10000")
	})
	t.Run("of a dynamic key", func(t *testing.T) {
		r := revertedWhileBooting(t, dynamicKey)
		r.assertEffective(dynamicKey, "65535")
		r.assertStarts(1, 1, 2)
	})
}

func TestDroppedKeyGoesBackToItsDefault(t *testing.T) {
	t.Run("by API if a plugin declares the default", func(t *testing.T) {
		r := deployed(t, "2.19", 2, "plugin_opensearch_knn", "false")
		r.configure("plugin_opensearch_knn", "true")
		r.requireActive()
		r.assertEffective(knnKey, "true")
		r.assertStarts(1, 1)

		// The default is held only for as long as some node booted with the key.
		r.Unit(0).DeletePod()
		r.settle()
		r.assertEffective(knnKey, "true")
		r.Unit(1).DeletePod()
		r.settle()
		assert.Empty(t, r.Cluster().Persistent)
	})
	t.Run("by API if the default was learned", func(t *testing.T) {
		r := deployed(t, "3.5", 2)
		r.configure("settings", dynamicKey+": 7")
		r.Unit(1).DeletePod()
		r.settle()
		r.configure("settings", "")
		r.assertEffective(dynamicKey, "65535")
		r.assertStarts(1, 2)
	})
	t.Run("by a restart of the nodes that booted with it otherwise", func(t *testing.T) {
		r := deployed(t, "3.5", 2)
		r.configure("settings", undefaultedKey+": debug")
		r.Unit(1).DeletePod()
		r.settle()
		r.configure("settings", "")
		r.requireActive()
		r.assertEffective(undefaultedKey, "")
		r.assertStarts(1, 3)
	})
	t.Run("by a restart if it was given at deploy, and has no default", func(t *testing.T) {
		r := deployed(t, "3.5", 1, "settings", undefaultedKey+": debug")
		r.configure("settings", "")
		r.assertEffective(undefaultedKey, "")
		r.assertStarts(2)
	})
}

func TestKeysOfOthersAreLeftAlone(t *testing.T) {
	const theirs = "cluster.max_shards_per_node"
	r := deployed(t, "3.5", 1)
	cluster := r.Cluster()
	cluster.Persistent[theirs], cluster.Transient["action.auto_create_index"] = setting.Text("9"), setting.Text("false")
	cluster.Transient[dynamicKey] = setting.Text("1")
	r.configure("settings", dynamicKey+": 7")
	r.assertEffective(dynamicKey, "7")

	// A key that somebody sets after we have dropped it, or just before, is theirs.
	cluster.Persistent[dynamicKey] = setting.Text("8")
	r.configure("settings", "")
	assert.Equal(t, setting.Map{theirs: setting.Text("9"), dynamicKey: setting.Text("8")}, cluster.Persistent)
	r.assertEffective("action.auto_create_index", "false")
}

func TestAKeyThatTheAPIHidesIsSetOnceAndUnset(t *testing.T) {
	const key = "plugins.security.cache.ttl_minutes"
	r := deployed(t, "3.5", 1)
	r.configure("settings", key+": 5")
	r.assertEffective(key, "5")
	r.configure("settings", "")
	r.assertEffective(key, "")
	r.assertStarts(1)
}

func TestArchivedKeysAreClearedAndReported(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.Cluster().Persistent["gone.in.this.release"] = setting.Text("1")
	r.Unit(0).DeletePod()
	r.configure("settings", dynamicKey+": 7")
	r.assertEffective(dynamicKey, "7")
	assert.NotContains(t, r.Cluster().Persistent, "archived.gone.in.this.release")
	r.assertStatus("^active: .*does not know: gone.in.this.release")
	r.Jump(25 * time.Hour)
	r.settle()
	r.requireActive()
}

func TestRefusedKeyReachesNoFileAndHoldsUpNoOtherSource(t *testing.T) {
	for name, test := range map[string]struct{ line, status string }{
		"unknown key": {"no.such.key: 1", `no.such.key\], not recognized`},
		"bad value":   {"cluster.max_shards_per_node: many", `Failed to parse value \[many\]`},
	} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "2.19", 3)
			r.configure("settings", dynamicKey+": 7")
			r.configure("settings", dynamicKey+": 8\n"+staticKey+": 9\n"+test.line, "plugin_opensearch_knn", "false")
			r.assertStatus(`^blocked: \(settings\).*` + test.status)
			r.assertEffective(dynamicKey, "7")
			r.assertEffective(knnKey, "false")

			r.Unit(1).DeletePod()
			r.settle()
			for _, u := range r.Units() {
				key, _, _ := strings.Cut(test.line, ":")
				assert.NotContains(t, u.File("opensearch.yml"), key)
				assert.Zero(t, u.Failures)
			}
			r.assertStarts(1, 2, 1)
			r.configure("settings", dynamicKey+": 8")
			r.requireActive()
			r.assertEffective(dynamicKey, "8")
		})
	}
}

func TestTwoSourcesThatDisagreeAreRefusedByName(t *testing.T) {
	const key = "knn.algo_param.index_thread_qty"
	r := deployed(t, "3.5", 1, "plugins", "knn: {index_threads: 2}")
	r.configure("settings", key+": 3")
	r.assertStatus("^blocked: .*" + key)
	r.assertEffective(key, "2")
	r.configure("plugins", "")
	r.requireActive()
	r.assertEffective(key, "3")
}

func TestAFailedSourceYieldsItsKeyToAGoodOne(t *testing.T) {
	const key = "knn.algo_param.index_thread_qty"
	r := deployed(t, "3.5", 1)
	r.configure("settings", key+": 3\n"+dynamicKey+": 7")
	r.configure("settings", "[", "plugins", "knn: {index_threads: 2}")
	r.assertStatus("^blocked: .*fix the settings option")
	r.assertEffective(key, "2")
	r.assertEffective(dynamicKey, "7")
	assert.Contains(t, r.Unit(0).File("opensearch.yml"), key+`": "2"`)
}

func TestKeysThatCouldNotBeUndoneAreRefused(t *testing.T) {
	r := deployed(t, "3.5", 1)
	for _, key := range []string{"cluster.blocks.read_only", "cluster.blocks.read_only_allow_delete", "gateway.recover_after_data_nodes"} {
		r.configure("settings", key+": 1")
		r.assertStatus("^blocked: .*" + key + ".*the charm owns this key")
	}
}

func TestSettingsFollowAnAPIThatFailed(t *testing.T) {
	r := deployed(t, "3.5", 2)
	r.failing("PUT /_cluster/settings")
	r.configure("settings", dynamicKey+": 7")
	assert.Regexp(t, "^waiting: .*will try again", r.Leader().Status())
	assert.Empty(t, r.effects("opensearch.yml"))
	r.Inject = nil
	r.settle()
	r.requireActive()
	r.assertEffective(dynamicKey, "7")
}

func TestStaticKeysRestartEachNodeOnce(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.configure("settings", staticKey+": 5\nhttp.max_content_length: 1mb\n"+dynamicKey+": 7", "plugins", `reindex: {allowlist: ["a:1"], retries: 3}`)
	r.requireActive()
	r.assertEffective(staticKey, "5")
	r.assertEffective("http.max_content_length", "1mb")
	r.assertEffective("reindex.remote.allowlist", "[a:1]")
	r.assertStarts(2, 2, 2)
}

func TestFailedBootRollsBack(t *testing.T) {
	for name, units := range map[string]int{"one unit": 1, "three units": 3} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", units, "settings", staticKey+": 5")
			r.configure("settings", staticKey+": many\n"+dynamicKey+": 7")
			r.assertStatus(`^blocked: \(boot\).*Failed to parse value \[many\]`)
			r.assertEffective(staticKey, "5")
			r.assertEffective(dynamicKey, "7")
			assert.Len(t, slices.Compact(r.restarted()), 1, "one node at most goes down")

			// A new pod knows better too.
			r.Unit(0).DeletePod()
			failures := r.Unit(0).Failures
			r.settle()
			assert.Equal(t, failures, r.Unit(0).Failures)

			r.configure("settings", staticKey+": 6")
			r.requireActive()
			r.assertEffective(staticKey, "6")
		})
	}
}

func TestFilesThatChangeUnderABootCostNoSecret(t *testing.T) {
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{})
	r.Config("secure_settings", r.addSecret(s3Keys("one")))
	r.Until("the JVM is launched", func() bool { return r.Unit(0).Starts > 0 })
	r.failing("restart opensearch")
	r.Config("settings", "http.max_content_length: much")
	r.Until("it has read the new file", func() bool { return r.Unit(0).Failures > 0 })
	r.Inject = nil
	r.settle()
	r.assertStatus("^blocked: .*the last good configuration is back")
	r.assertSecret(secretKey, "one")
}

func TestANewNodeThatFailsToBootTakesNothingFromTheOthers(t *testing.T) {
	r := deployWithMailer(t, 2, "")
	r.configure("plugins", "mail: true", "settings", staticKey+": 5")
	r.Scale(3)
	r.Until("the new node starts", func() bool { return len(r.Units()) == 3 && r.Unit(2).Starts > 0 })
	// Its fault has nothing to do with the options, and passes.
	added := r.Unit(2)
	r.put(added, "jvm.options.d/site.options", []byte("broken\n"))
	r.Until("it tries without the options", func() bool { return added.Failures > 0 && !strings.Contains(added.File("opensearch.yml"), staticKey) })
	r.put(added, "jvm.options.d/site.options", nil)
	r.settle()
	r.assertStatus(`^blocked: \(boot\)`)
	for _, u := range r.Units()[:2] {
		assert.Equal(t, 2, u.Starts, u.Name)
		assert.Contains(t, u.Node.Plugins, "mailer", u.Name)
	}

	r.AnyRestart = true
	r.action(r.Leader(), "restart", nil)
	r.settle()
	r.requireActive()
	r.assertEffective(staticKey, "5")
}

func TestANodeThatFailsWithAnothersFallbackTakesItsOwn(t *testing.T) {
	r := deployed(t, "3.5", 1, "heap_size", "4g")
	r.configure("settings", staticKey+": many")
	r.Scale(2)
	r.Until("the new node starts", func() bool { return len(r.Units()) == 2 && r.Unit(1).Starts > 0 })
	r.Unit(1).Machine.Memory = 2 << 30
	r.Run(2 * time.Minute)
	require.NotNil(t, r.Unit(1).Node)
	r.settle()
	r.assertStatus(`^blocked: \(boot\).*\[many\]`)
	assert.Equal(t, 1, r.Unit(1).Failures)
}

func TestBadKeyCannotKeepAClusterFromStarting(t *testing.T) {
	t.Run("at deploy", func(t *testing.T) {
		r := newRig(t)
		r.Deploy("3.5", model.DeployOptions{Units: 3, Config: map[string]string{"settings": "no.such.key: 1"}})
		r.settle()
		assert.Len(t, r.Cluster().Members, 3)
		r.assertStatus(`^blocked: .*no\.such\.key`)
		r.configure("settings", "")
		r.requireActive()
	})
	t.Run("while down", func(t *testing.T) {
		r := deployed(t, "3.5", 3)
		r.configure("settings", dynamicKey+": 7")
		r.whileDown(func() { r.configure("settings", dynamicKey+": many") })
		require.NotNil(t, r.Cluster())
		r.assertStatus(`^blocked: .*\[many\]`)
		r.assertEffective(dynamicKey, "7")
		r.configure("settings", dynamicKey+": 8")
		r.requireActive()
	})
}
