package opensearch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

func TestInstalledKNNStaysWhileAnIndexNeedsIt(t *testing.T) {
	r := newRig(t)
	r.Images["slim"] = sim.Image{Version: "2.19.1", Plugins: []string{search.Security}}
	r.Deploy("slim", model.DeployOptions{Resources: resourceOf(t, sitePlugin(t, "2.19.1", search.KNN, "", "name: vectors"))})
	r.settle()
	r.Config("plugins", "{vectors: true, knn: {index_threads: 2}}")
	r.Until("k-NN has its option", func() bool {
		assert.NotRegexp(t, "^blocked", r.Leader().Status(), "its key is unknown only until the restart")
		return r.Unit(0).Starts == 2 && r.Unit(0).Status() == "active"
	})
	r.Cluster().Create(search.Index{Name: "embeddings", Vectors: true})
	assert.Contains(t, r.Action(r.Leader(), "plan", map[string]any{"plugins": ""}).Message, "indices need it: turn it back on, or delete embeddings")

	r.whileDown(func() { r.configure("plugins", "") })
	r.assertStatus(`^blocked: \(vectors\) .*indices need it: .*delete embeddings`)
	assert.Regexp(t, `(?m)^vectors +disabled .*.*delete embeddings`, r.action(r.Leader(), "list-plugins", nil)["plugins"])
	assert.Contains(t, r.Unit(0).Node.Plugins, search.KNN)
	r.assertStarts(3)

	r.Cluster().Delete("embeddings")
	r.settle()
	r.requireActive()
	assert.NotContains(t, r.Unit(0).Node.Plugins, search.KNN)
}

func TestAnIndexWithAManifestsTermKeepsItsPlugin(t *testing.T) {
	const file = node.Home + "/plugins.d/site.yaml"
	r := newRig(t)
	files := sitePlugin(t, "3.5.0", "analysis-icu", "", "name: icu\non_by_default: true\nindex_terms: [icu_*]")
	image, manifest := r.Images["3.5"], files["site.yaml"]
	image.Files = map[string]string{file: manifest, node.Home + "/plugins.d/plugin.zip": files["plugin.zip"]}
	r.Images["site"] = image
	r.Deploy("site", model.DeployOptions{})
	r.settle()
	r.Cluster().Create(search.Index{Name: "words", Analyzer: "icu_analyzer"})
	r.Cluster().Create(search.Index{Name: "plain", Analyzer: "standard"})
	u := r.Unit(0)

	// Under another name, the manifest installs the same plugin.
	r.Must(u.Pebble.Files.Write(file, []byte(strings.Replace(manifest, "name: icu", "name: unicode", 1)), u.Machine.User, 0o644))
	r.configure("settings", dynamicKey+": 7")
	r.requireActive()

	u.Pebble.Files.Remove(file)
	r.configure("settings", dynamicKey+": 8")
	r.assertStatus(`^blocked: \(unicode\) cannot remove analysis-icu while indices need it: .*delete words`)
	assert.Contains(t, r.action(u, "list-plugins", nil)["warnings"], "analysis-icu")
	r.assertEffective(dynamicKey, "8")
	r.assertStarts(1)

	r.Cluster().Delete("words")
	r.settle()
	r.requireActive()
	assert.NotContains(t, u.Node.Plugins, "analysis-icu")
}

func TestANewPodKeepsAPluginThatTheResourceHasLost(t *testing.T) {
	r := newRig(t)
	r.Images["slim"] = sim.Image{Version: "3.5.0", Plugins: []string{search.Security}}
	r.Deploy("slim", model.DeployOptions{Resources: resourceOf(t, sitePlugin(t, "3.5.0", search.KNN, "", "name: vectors\non_by_default: true"))})
	r.settle()
	r.Cluster().Create(search.Index{Name: "embeddings", Vectors: true})
	r.Must(r.Model.Refresh(sim.App, nil, resourceOf(t, nil)))
	r.settle()
	r.assertStatus(`^blocked: .*indices need it: .*delete embeddings`)
	assert.Contains(t, r.Unit(0).Node.Plugins, search.KNN)

	r.Cluster().Delete("embeddings")
	r.settle()
	r.requireActive()
	assert.NotContains(t, r.Unit(0).Node.Plugins, search.KNN)
}
