package opensearch

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/configfile"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const synonyms = "analysis/synonyms.txt"

// assertFile checks a file on every unit. "" stands for none.
func (r rig) assertFile(name, content string) {
	r.t.Helper()
	for _, u := range r.Units() {
		assert.Equal(r.t, content, u.File(name), "%s on %s", name, u.Name)
	}
}

func templateReading(path string) string {
	return "index_templates: {books: {index_patterns: [books], template: {settings: {analysis: {filter: {same: {type: synonym, synonyms_path: " + path + "}}}}}}}"
}

func (r rig) assertLoaded(index, content string) {
	r.t.Helper()
	assert.Equal(r.t, []string{content}, slices.Compact(r.Cluster().Indices[index].Loaded()), index)
	assert.Empty(r.t, r.Cluster().Unreadable)
}

func TestFileIsOnEveryNodeBeforeWhatNeedsIt(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 3)
	writes := 0
	r.Inject = func(call sim.Call) sim.Fault {
		if strings.HasPrefix(call.What, "PUT ") && strings.Contains(call.What, "_template/") {
			writes++
			r.assertFile(synonyms, "a, b\n")
		}
		if strings.HasPrefix(call.What, "start opensearch") {
			assert.Equal(t, "a, b\n", call.Unit.File(synonyms), call.Unit.Name)
		}
		return sim.None
	}
	r.configure("files", synonyms+": |\r\n  a, b\r\n", "objects",
		strings.Replace(templateReading(synonyms), "index_templates", "component_templates", 1)+"\nindex_templates: {t: {composed_of: [books]}}")
	r.requireActive()
	assert.Equal(t, 2, writes)
	r.assertStarts(1, 1, 1)

	r.Note("a dropped file that is in use reaches new pods and new units too")
	r.Cluster().Create(search.Index{Name: "books", Everywhere: true, Synonyms: synonyms})
	r.configure("files", "", "objects", "")
	assert.Equal(t, `blocked: (files) "`+synonyms+`" is still in use: put it back, or change indices/books`, r.Leader().Status())
	r.Unit(0).LosePod()
	r.Scale(4)
	r.settle()
	r.assertLoaded("books", "a, b\n")
	assert.Len(t, r.effects("pebble start opensearch"), 2)

	r.Cluster().Delete("books")
	r.Until("it has gone", func() bool { return r.Unit(0).File(synonyms)+r.Unit(3).File(synonyms) == "" })
	r.settle()
	r.assertFile(synonyms, "")
	r.requireActive()
}

func TestChangedFileIsRefreshedOrItsIndicesAreNamed(t *testing.T) {
	t.Parallel()
	r := withISM(t, 2, "files", synonyms+": a, b")
	r.Cluster().Create(search.Index{Name: "live", Replicas: 1, Synonyms: synonyms, Updateable: true})
	r.Cluster().Create(search.Index{Name: "fixed", Replicas: 1, Synonyms: synonyms})
	r.Cluster().Create(search.Index{Name: "plain"})
	r.settle()
	r.configure("files", synonyms+": a, c")
	r.assertLoaded("live", "a, c")
	r.assertLoaded("fixed", "a, b")
	assert.Equal(t, []string{"live"}, r.written("POST"))
	assert.Equal(t, "blocked: (files) a file has changed: to use it, close and open fixed", r.Leader().Status())
	r.assertStarts(1, 1)

	r.Note("one node's restart is not enough")
	r.Unit(1).KillProcess()
	r.settle()
	assert.Contains(t, r.Leader().Status(), "close and open fixed")
	r.Cluster().Reopen("fixed")
	r.Until("the status clears", func() bool { return r.Leader().Status() == "active" })
}

func TestChangedFileWithNoPluginToRefreshIt(t *testing.T) {
	t.Parallel()
	r := deployed(t, "2.19", 1, "files", synonyms+": a, b")
	r.Cluster().Create(search.Index{Name: "live", Synonyms: synonyms, Updateable: true})
	r.settle()
	r.configure("files", synonyms+": a, c")
	r.assertStatus("^blocked: .*close and open live$")
	r.Cluster().Delete("live")
	r.Until("the status clears", func() bool { return r.Leader().Status() == "active" })
}

func TestFileThatAnIndexCannotReadIsRefused(t *testing.T) {
	t.Parallel()
	r := withISM(t, 2, "files", synonyms+": a, b")
	r.Cluster().Create(search.Index{Name: "books", Replicas: 1, Synonyms: synonyms, Updateable: true})
	r.configure("files", synonyms+": a => b => c\nother.txt: d")
	assert.Regexp(t, `^blocked: \(files\) fix "`+synonyms+`": Failed to build synonyms; indices/books`, r.Leader().Status())
	r.assertFile("other.txt", "d")
	for _, u := range r.Units() {
		u.LosePod()
	}
	r.settle()
	r.assertFile(synonyms, "a, b")
	r.configure("files", synonyms+": a => b")
	r.requireActive()
	r.assertLoaded("books", "a => b")
	trials, _ := r.Leader().Pebble.Files.List(r.Leader().Machine.ConfigDir + "/charm/trials")
	assert.Empty(t, trials)
}

func TestAClientsIndexWaitsForItsTemplate(t *testing.T) {
	t.Parallel()
	r := serving(t, 1)
	r.configure("files", synonyms+": [mistaken]", "objects", strings.Replace(templateReading(synonyms), "[books]", "[boo*]", 1))
	waits, other := r.relateClient("app", "index", "books"), r.relateClient("other", "index", "logs")
	r.settle()
	assert.NotContains(t, r.Cluster().Indices, "books")
	assert.True(t, other.works())

	r.configure("files", synonyms+": a, b")
	assert.True(t, waits.works())
	assert.Regexp(t, "PUT /_index_template/books.*PUT /books", strings.Join(r.effects("books"), " "))
}

func TestBadFilesAreAllNamedAndChangeNothing(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "files", "{a.txt: good, b.txt: good}")
	u := r.Unit(0)
	r.put(u, "shipped/words.txt", []byte("the image's"))
	settings := u.File("opensearch.yml")
	r.configure("files", "{../bin/opensearch: x, opensearch.yml: x, shipped/words.txt: x, shipped/words.txt/below: x, a.txt: [x], new.txt: new}",
		"objects", templateReading("shipped/words.txt"))
	for _, finding := range []string{
		"inside the config folder", "the charm owns this one", `"shipped/words.txt": use another path, since the container already has`,
		`"shipped/words.txt/below": use another path`, `"a.txt": give its text`, `"index_templates/books" waits for the file shipped/words.txt`,
	} {
		assert.Contains(t, r.findings(), finding)
	}
	assert.Equal(t, []string{settings, "the image's", "good", "good", "new"},
		[]string{u.File("opensearch.yml"), u.File("shipped/words.txt"), u.File("a.txt"), u.File("b.txt"), u.File("new.txt")})

	r.Note("the most that is allowed fits in a Juju secret")
	most := "big.txt: " + strings.Repeat("x", configfile.MaxTotal)
	r.configure("files", most+"x", "objects", "")
	r.assertStatus("^blocked: .*the files have 513 KiB, and the limit is 512")
	r.configure("files", most)
	r.requireActive()
	assert.Len(t, u.File("big.txt"), configfile.MaxTotal)
}

func dictionaryResource(t *testing.T, content, digestOf string) map[string]string {
	t.Helper()
	return resourceOf(t, map[string]string{"words.txt": content, "site.yaml": fmt.Sprintf(`format: 2
name: site
on_by_default: true
options: {priority: {type: integer, default: 1}}
files: {%s: {file: words.txt, sha256: "%x"}}
objects: {%s}
`, synonyms, sha256.Sum256([]byte(digestOf)), strings.Replace(templateReading(synonyms), "template: {", `priority: "{{ .priority }}", template: {`, 1))})
}

func TestManifestBringsALargeFileAndObjects(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("a, b\n", configfile.MaxTotal/4)
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{Units: 2, Resources: dictionaryResource(t, large, large)})
	r.configure("plugins", "site.priority: 7")
	r.requireActive()
	r.assertFile(synonyms, large)
	assert.Contains(t, string(r.Cluster().Objects(indexTemplates)["books"]), `"priority":7`)
	r.Cluster().Create(search.Index{Name: "books", Everywhere: true, Synonyms: synonyms})

	r.Note("a plugin that fails keeps all")
	r.configure("plugins", "site.priority: high")
	assert.Contains(t, r.Cluster().Objects(indexTemplates), "books")

	r.Note("the volume has the file for a pod whose resource has not")
	r.Config("plugins", "")
	r.Must(r.Model.Refresh(sim.App, nil, dictionaryResource(t, "a, c", "something else")))
	r.settle()
	assert.Contains(t, r.Leader().Status(), "fix the file or its manifest")
	r.assertLoaded("books", large)

	r.Note("a new unit waits for it")
	r.Scale(3)
	r.settle()
	assert.Regexp(t, "^blocked: .*attach to opensearch the plugins resource that has "+synonyms, r.Unit(2).Status())
	assert.Zero(t, r.Unit(2).Starts)

	r.configure("plugins", "site: false")
	assert.Regexp(t, "^blocked: .*put "+synonyms+" back in the plugins resource of opensearch, or change what still reads it", r.Unit(2).Status())

	r.Cluster().Delete("books")
	r.Until("it starts", func() bool { return r.Unit(2).Node != nil })
	r.settle()
	r.requireActive()
	r.assertFile(synonyms, "")
	assert.Empty(t, r.Cluster().Objects(indexTemplates))
	kept, err := r.Unit(0).Pebble.Files.List(node.LargeFilesDir)
	require.NoError(t, err)
	assert.Empty(t, kept)
}

const userAgents = "ingest-user-agent/custom.yml"

func TestFileThatStopsNodesCanBeCorrectedOrDropped(t *testing.T) {
	t.Parallel()
	for name, repair := range map[string]string{"corrected": userAgents + ": 'a: b'", "dropped": ""} {
		for _, down := range []int{1, 3} {
			t.Run(fmt.Sprint(name, " with ", down, " down"), func(t *testing.T) {
				t.Parallel()
				r := deployed(t, "3.5", 3, "files", synonyms+": a, b")
				r.Cluster().Create(search.Index{Name: "books", Everywhere: true, Synonyms: synonyms})
				r.configure("files", userAgents+": 'a: ['")
				for _, u := range r.Units()[:down] {
					u.LosePod()
				}
				r.Until("it fails", func() bool { return strings.Contains(r.Unit(0).Status(), "cannot start") })
				r.Config("files", repair)
				r.Until("all are back", func() bool { return len(r.Search.Nodes()) == 3 })
				r.settle()
				r.assertLoaded("books", "a, b")
			})
		}
	}
}

func TestFileThatStopsAnUpgradeCanBeDropped(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "3.5", 3, "files", userAgents+": 'a: b'")
	r.configure("files", userAgents+": 'a: ['")
	r.Images["3.6"] = sim.Image{Version: "3.6.0", Plugins: r.Images["3.5"].Plugins}
	r.action(r.Leader(), "pre-upgrade-check", nil)
	r.refresh("3.6")
	r.Until("it fails", func() bool { return r.Unit(2).Failures > 0 })
	r.Config("files", "")
	r.Until("it is back", func() bool { return r.Unit(2).Node != nil })
	assert.Empty(t, r.Unit(2).File(userAgents))
}

// rewriteShared changes the leader's peer data behind the charm's back.
func (r rig) rewriteShared(change func(*peer.Shared)) {
	r.t.Helper()
	id := r.Model.RelationIDs(sim.App, "opensearch-peers")[0]
	shared, err := stored.Decode[peer.Shared]([]byte(r.Model.Bag(id, sim.App)[peer.Key]))
	r.Must(err)
	change(&shared)
	r.tool(r.Leader(), "relation-set", "--app", "-r", strconv.Itoa(id), peer.Key+"="+string(stored.Encode(shared)))
}

func TestContentThatTheSecretLacksIsStoredAgain(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "files", "a.txt: first")
	var first node.Files
	r.rewriteShared(func(shared *peer.Shared) { first = shared.Files })
	r.configure("files", "a.txt: second")
	r.Note("Juju has committed the secret, and not the peer data")
	r.rewriteShared(func(shared *peer.Shared) { shared.Files = first })
	r.configure("files", "a.txt: first")
	r.Unit(0).LosePod()
	r.settle()
	r.requireActive()
	r.assertFile("a.txt", "first")
}

func TestMemberOfAnOlderReleaseIsNamed(t *testing.T) {
	f := newFleet(t).usual(1, "files", "a.txt: a")
	old := f.LeaderOf("data")
	for _, id := range f.Model.RelationIDs("data", "peer-cluster") {
		report := f.Model.Bag(id, "data")[peer.Key]
		f.tool(old, "relation-set", "--app", "-r", strconv.Itoa(id), peer.Key+"="+strings.ReplaceAll(report, `"files":`, `"unknown":`))
	}
	f.Force(f.LeaderOf("main"), model.Event{Kind: model.UpdateStatus})
	assert.Regexp(t, `^blocked: \(files\) refresh data to this charm`, f.LeaderOf("main").Status())
}
