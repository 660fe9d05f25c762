package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/plugins/internal/fake"
)

func loadShipped(more ...plugins.Folder) *plugins.Manager {
	return plugins.Load(append([]plugins.Folder{{Origin: "charm", FS: os.DirFS("../../plugins.d")}}, more...)...)
}

func fullImage(version string) plugins.Input {
	return plugins.Input{Juju: fake.Juju{}.Client(), Version: version, Installed: map[string]plugins.Installed{
		"opensearch-knn": {Extends: []string{"lang-painless"}}, "reindex": {}, "opensearch-ml": {}, "query-insights": {},
	}}
}

func shippedSource(t *testing.T, name string, in plugins.Input, cfg plugins.Config, more ...plugins.Folder) plugins.Source {
	r := loadShipped(more...).Resolve(t.Context(), in, cfg)
	require.Empty(t, r.Problems)
	return r.Sources[slices.IndexFunc(r.Sources, func(s plugins.Source) bool { return s.Name == name })]
}

// settingsOf returns the keys that a diff sets, leaving out those it deletes.
func settingsOf(diff plugins.Diff) map[string]string {
	set := map[string]string{}
	for key, value := range diff.Settings {
		if value != nil {
			set[key] = value.String()
		}
	}
	return set
}

func TestShippedPluginsChangeNothingByDefault(t *testing.T) {
	for _, version := range []string{"2.19.1", "3.5.0"} {
		m := loadShipped()
		r := m.Resolve(t.Context(), fullImage(version), plugins.Config{})
		require.Empty(t, r.Problems)
		for _, s := range r.Sources {
			require.NoError(t, s.Err)
			assert.Empty(t, settingsOf(s.Diff), s.Name)
			assert.Empty(t, s.Diff.Unload, s.Name)
			for key := range s.Diff.Settings {
				_, declared := m.Declared(version, key)
				assert.True(t, declared, key)
			}
		}
	}
}

func TestShippedOptionsSetTheirKeys(t *testing.T) {
	const top = "search.insights.top_queries."
	for _, c := range []struct {
		version, name, entry string
		want                 map[string]string
	}{
		{"3.5.0", "knn", "{index_threads: 4, memory_limit: 2GB}", map[string]string{
			"knn.algo_param.index_thread_qty": "4", "knn.memory.circuit_breaker.limit": "2GB",
		}},
		{"2.19.1", "reindex", "{allowlist: 'a.example:9200, [::1]:*'}", map[string]string{"reindex.remote.allowlist": "[a.example:9200, [::1]:*]"}},
		{"3.5.0", "ml-commons", "{only_run_on_ml_node: no}", map[string]string{"plugins.ml_commons.only_run_on_ml_node": "false"}},
		{"3.0.0", "query-insights", "{group_by: similarity}", map[string]string{top + "group_by": "similarity"}},
		{"3.1.0", "query-insights", "{group_by: similarity}", map[string]string{top + "grouping.group_by": "similarity"}},
		{"2.19.1", "query-insights", "false", map[string]string{
			top + "latency.enabled": "false", top + "cpu.enabled": "false", top + "memory.enabled": "false",
		}},
	} {
		s := shippedSource(t, c.name, fullImage(c.version), plugins.Config{Plugins: c.name + ": " + c.entry})
		require.NoError(t, s.Err)
		assert.Equal(t, c.want, settingsOf(s.Diff))
	}
	s := shippedSource(t, "reindex", fullImage("3.5.0"), plugins.Config{Plugins: "reindex.allowlist: ['https://a:9200']"})
	assert.ErrorContains(t, s.Err, "item 1 must match")
}

func TestTheReferenceListsEveryOption(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/plugins.md")
	require.NoError(t, err)
	for _, s := range loadShipped().Resolve(t.Context(), fullImage("3.5.0"), plugins.Config{}).Sources {
		assert.Contains(t, string(page), "`"+s.Name+"`")
		if s.Plugin != nil {
			for _, o := range s.Plugin.Info().Options {
				assert.Contains(t, string(page), "`"+o.Name+"`")
			}
		}
	}
}

var knnOff = plugins.Config{Switches: map[string]bool{"plugin_opensearch_knn": false}}

func TestKNNOffIsASettingOn2AndAnUnloadOn3(t *testing.T) {
	two := shippedSource(t, "knn", fullImage("2.19.1"), knnOff).Diff
	assert.Equal(t, map[string]string{"knn.plugin.enabled": "false"}, settingsOf(two))
	assert.Empty(t, two.Unload)
	three := shippedSource(t, "knn", fullImage("3.5.0"), plugins.Config{Plugins: "opensearch-knn: false"}).Diff
	assert.NotContains(t, three.Settings, "knn.plugin.enabled")
	assert.Equal(t, []string{"opensearch-knn"}, three.Unload)
}

func TestKNNStaysWhileAPluginNeedsIt(t *testing.T) {
	in := fullImage("3.5.0")
	in.Installed["tolerant"] = plugins.Installed{Extends: []string{"opensearch-knn;optional=true"}}
	require.NoError(t, shippedSource(t, "knn", in, knnOff).Err)

	in.Installed["opensearch-neural-search"] = plugins.Installed{Extends: []string{"transport-grpc", " opensearch-knn"}}
	site := plugins.Folder{FS: fstest.MapFS{
		"a.yaml": {Data: []byte("{format: 1, name: a, on_by_default: true, dependencies: [knn]}")},
		"b.yaml": {Data: []byte("{format: 1, name: b, on_by_default: true, needs: opensearch-knn}")},
		"c.yaml": {Data: []byte("{format: 1, name: c, dependencies: [knn]}")},
	}}
	assert.Equal(t, juju.Blocked("cannot unload opensearch-knn, opensearch-neural-search while other plugins need it: "+
		"turn knn back on, or turn off a, b").UntilEvent(), shippedSource(t, "knn", in, knnOff, site).Err)
}

// answering is a cluster that answers every call through one function.
type answering struct {
	plugins.Cluster
	do func(ctx context.Context, method, path string, body, result any) error
}

func (a answering) Do(ctx context.Context, method, path string, body, result any) error {
	return a.do(ctx, method, path, body, result)
}

func TestTheKNNGuardCutsALongListAndRefusesInDoubt(t *testing.T) {
	check := func(do func(result any) error) error {
		return knn{}.Check(t.Context(), plugins.Input{}, answering{do: func(_ context.Context, _, _ string, _, result any) error { return do(result) }})
	}
	const index = `{"settings": {"index.knn": "true"}}`
	answer := `{"g":` + index
	for _, name := range "abcdef" {
		answer += `,"` + string(name) + `":` + index
	}
	assert.ErrorContains(t, check(func(result any) error { return json.Unmarshal([]byte(answer+"}"), result) }), "delete a, b, c, d and 3 more")
	assert.ErrorContains(t, check(func(any) error { return errors.New("no manager") }), "waiting to learn")
}

func BenchmarkLoadShipped(b *testing.B) {
	for b.Loop() {
		loadShipped()
	}
}

func BenchmarkResolveShipped(b *testing.B) {
	m, in := loadShipped(), fullImage("3.5.0")
	for b.Loop() {
		m.Resolve(b.Context(), in, plugins.Config{Plugins: "knn: {memory_limit: 40%}"})
	}
}
