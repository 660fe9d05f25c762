//go:build integration

package builtin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/workloads"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// bootNode starts a cluster of one, without the security plugin.
func bootNode(t *testing.T, name string) *api.Client {
	const address, home = "127.66.1.1", "/usr/share/opensearch"
	tools, err := pod.FindTools()
	require.NoError(t, err)
	image, err := pod.FindImage(name)
	require.NoError(t, err)
	container, err := pod.Container{
		Tools: tools, Image: image, Scratch: t.TempDir(), Hostname: "node", UID: 1000, GID: 1000,
		Env: []string{"AWS_EC2_METADATA_DISABLED=true", "OPENSEARCH_JAVA_OPTS=-Xms512m -Xmx512m"},
	}.Start([]string{"sleep", "infinity"})
	require.NoError(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "node.log"))
	require.NoError(t, err)
	server := container.Command([]string{
		home + "/bin/opensearch", "-Ediscovery.type=single-node", "-Enetwork.host=" + address, "-Enode.store.allow_mmap=false",
		"-Eplugins.security.disabled=true", "-Ecluster.routing.allocation.disk.threshold_enabled=false",
	}, nil, home)
	server.Stdout, server.Stderr = log, log
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		container.Kill()
		_ = server.Wait()
		_ = log.Close()
	})
	client := api.New("http://"+address+":9200", &http.Transport{})
	ready := func() bool {
		return client.Do(t.Context(), http.MethodGet, "/_cluster/health?wait_for_status=yellow", nil, nil) == nil
	}
	if !assert.Eventually(t, ready, 5*time.Minute, 200*time.Millisecond) {
		text, _ := os.ReadFile(log.Name())
		t.Fatalf("the node's log:\n%s", text)
	}
	return client
}

func TestBuiltinsAgreeWithRealNodes(t *testing.T) {
	for image, version := range map[string]string{workloads.Image2: workloads.Version2, workloads.Image3: workloads.Version3} {
		t.Run(image, func(t *testing.T) {
			client := bootNode(t, image)
			t.Run("declarations", func(t *testing.T) { checkDeclarations(t, client, version) })
			t.Run("guard", func(t *testing.T) { checkGuard(t, client) })
		})
	}
}

func checkDeclarations(t *testing.T, client *api.Client, version string) {
	var node struct{ Defaults map[string]json.RawMessage }
	require.NoError(t, client.Do(t.Context(), http.MethodGet, "/_cluster/settings?include_defaults&flat_settings", nil, &node))
	in := fullImage(version)
	cfg := plugins.Config{Plugins: `
knn: {index_threads: 32, circuit_breaker: off, memory_limit: 1GB, cache_expiry: on, cache_expiry_time: 90m}
reindex: {allowlist: "a:9200", retries: 100, retry_backoff: 5s}`}
	for _, name := range []string{"knn", "reindex"} {
		s := shippedSource(t, name, in, cfg)
		require.NoError(t, s.Err)
		for _, d := range s.Plugin.Info().Keys {
			key := strings.ReplaceAll(d.Key, "*", "avx2")
			body := map[string]map[string]*plugins.Value{"persistent": {key: s.Diff.Settings[key]}}
			switch err := client.Do(t.Context(), http.MethodPut, "/_cluster/settings", body, nil); {
			case !in.Within(d.Versions):
				assert.ErrorContains(t, err, "not recognized", key)
				continue
			case d.Kind == plugins.Static:
				assert.ErrorContains(t, err, "not dynamically updateable", key)
			default:
				assert.NoError(t, err, key)
			}
			if d.Default != nil {
				want, err := json.Marshal(d.Default)
				require.NoError(t, err)
				assert.JSONEq(t, string(want), string(node.Defaults[key]), key)
			}
		}
	}
}

func checkGuard(t *testing.T, client *api.Client) {
	check := func() error { return knn{}.Check(t.Context(), plugins.Input{}, answering{do: client.Do}) }
	create := func(index, body string) {
		require.NoError(t, client.Do(t.Context(), http.MethodPut, "/"+index, json.RawMessage(body), nil))
	}
	require.NoError(t, check())
	create("plain", `{"mappings": {"_meta": {"type": {"type": "knn_vector"}}, "properties": {"type": {"type": "keyword"}}}}`)
	require.NoError(t, check())

	const vector = `{"type": "knn_vector", "dimension": 2}`
	create("closed", `{"settings": {"index.knn": true}}`)
	require.NoError(t, client.Do(t.Context(), http.MethodPost, "/closed/_close", nil, nil))
	create(".hidden.one", `{"settings": {"index.hidden": true}, "mappings": {"properties": {"a.b": `+vector+`}}}`)
	create("templated", `{"mappings": {"dynamic_templates": [{"v": {"match": "v*", "mapping": `+vector+`}}]}}`)
	assert.Equal(t, juju.Blocked("cannot unload k-NN while indices need it: turn it back on, or delete .hidden.one, closed, templated"), check())

	// A manifest's terms find the same indices.
	using, err := cluster.IndicesUsing(t.Context(), client, []string{"index.knn", "knn_*"})
	require.NoError(t, err)
	assert.Equal(t, []string{".hidden.one", "closed", "templated"}, using)
}

func TestAManifestSuppliesTheRealKNNZip(t *testing.T) {
	for version, other := range map[string]string{workloads.Version2: workloads.Version3, workloads.Version3: workloads.Version2} {
		path, err := workloads.KNNZip(version)
		require.NoError(t, err)
		zip, err := os.ReadFile(path)
		require.NoError(t, err)
		manifest := fmt.Appendf(nil, "{format: 1, name: site, needs: opensearch-knn, archives: [{file: knn.zip, sha256: %x}]}", sha256.Sum256(zip))
		site := plugins.Folder{FS: fstest.MapFS{"site.yaml": {Data: manifest}, "knn.zip": {Data: zip}}}
		bare, cfg := fullImage(version), plugins.Config{Plugins: "site: true"}
		delete(bare.Installed, knnPlugin)

		assert.Equal(t, plugins.Enabled, shippedSource(t, "knn", bare, cfg, site).State)
		archive := shippedSource(t, "site", bare, cfg, site).Diff.Install
		assert.NoError(t, archive.Verify(version+"-SNAPSHOT"))
		assert.ErrorContains(t, archive.Verify(other), "built for OpenSearch "+version)
	}
}
