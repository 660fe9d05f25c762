//go:build integration

package backup

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/keystore"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/workloads"
	"opensearch-charm/internal/testbench/workloads/s3server"
	"opensearch-charm/internal/truststore"
	"opensearch-charm/juju"
)

var update = flag.Bool("update", false, "write OpenSearch's refusals to testdata")

const (
	nodeHome = "/usr/share/opensearch"
	s3Host   = "127.66.0.9"
)

// node is a real one-node cluster, without the security plugin.
type node struct {
	*rig
	container *pod.Running
	// refusal is the last answer other than 2xx.
	refusal []byte
}

func startNode(t *testing.T, address string, mounts []pod.Mount, settings ...string) *node {
	tools, err := pod.FindTools()
	require.NoError(t, err)
	image, err := pod.FindImage(workloads.Image3)
	require.NoError(t, err)
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "node.log"))
	require.NoError(t, err)
	n := &node{}
	n.rig = newRig(t, "http://"+address+":9200", n, "cluster at "+address)
	n.pause = 100 * time.Millisecond
	n.container, err = pod.Container{
		Tools: tools, Image: image, Scratch: dir, Hostname: "node", UID: 1000, GID: 1000, Mounts: mounts,
		Env: []string{
			"AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true", "GOOGLE_CLOUD_PROJECT=none",
			"OPENSEARCH_JAVA_OPTS=-Xms512m -Xmx512m -Djavax.net.ssl.trustStore=" + nodeHome + "/config/trust.p12",
		},
	}.Start([]string{"sleep", "infinity"})
	require.NoError(t, err)
	n.provision(nil)
	server := n.container.Command(append([]string{
		nodeHome + "/bin/opensearch", "-Ediscovery.type=single-node", "-Enetwork.host=" + address, "-Enode.store.allow_mmap=false",
		"-Eplugins.security.disabled=true", "-Ecluster.routing.allocation.disk.threshold_enabled=false",
	}, settings...), nil, nodeHome)
	server.Stdout, server.Stderr = log, log
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		n.container.Kill()
		_ = server.Wait()
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the log of %s ends:\n%s", address, text[max(0, len(text)-3000):])
		}
	})
	return n
}

func (n *node) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && response.StatusCode/100 != 2 {
		n.refusal, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(n.refusal))
	}
	return response, err
}

func (n *node) keepRefusal(name string) {
	if *update {
		require.NoError(n.t, os.WriteFile(filepath.Join("testdata", name+".json"), append(n.refusal, '\n'), 0o600))
	}
}

// provision does the core's part: it writes the keystore and the trust store.
func (n *node) provision(store *Store) {
	unrelated, err := pki.NewCA("unrelated", time.Now())
	require.NoError(n.t, err)
	entries, trusted := keystore.Entries{keystore.Seed: []byte("01234567890123456789")}, unrelated.CertPEM()
	if store != nil {
		maps.Copy(entries, store.Secrets)
		trusted += strings.Join(store.TrustedCAs, "")
	}
	certs, err := pki.ParseCertificates(trusted)
	require.NoError(n.t, err)
	files := map[string][]byte{}
	files["opensearch.keystore"], err = keystore.Encode(entries)
	require.NoError(n.t, err)
	files["trust.p12"], err = truststore.Write(certs)
	require.NoError(n.t, err)
	for name, content := range files {
		write := n.container.Command([]string{"tee", nodeHome + "/config/" + name}, nil, "")
		write.Stdin = bytes.NewReader(content)
		require.NoError(n.t, write.Run(n.t.Context()))
	}
}

// offer changes what the provider offers, and reloads the node.
func (n *node) offer(bag juju.Bag, changes ...string) {
	n.bag = with(bag, changes...)
	store, err := n.hook().store()
	require.NoError(n.t, err)
	if _, err := n.diff(); err != nil && store != nil {
		require.Equal(n.t, errMoving, n.pass())
	}
	n.provision(store)
	require.NotContains(n.t, n.call("POST /_nodes/reload_secure_settings", ""), "reload_exception")
}

func (n *node) call(line, body string) string {
	n.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	var request any
	if body != "" {
		request = json.RawMessage(body)
	}
	var answer json.RawMessage
	require.NoError(n.t, n.client.Do(n.t.Context(), method, path, request, &answer))
	return string(answer)
}

func (n *node) documents(index string) string {
	n.t.Helper()
	return n.call("GET /"+index+"/_search?sort=n&filter_path=hits.hits._source", "")
}

func (n *node) closed() string {
	n.t.Helper()
	return n.call("GET /_cat/indices?format=json&h=index&expand_wildcards=closed", "")
}

// TestRealStore covers what depends on the ways of OpenSearch and its S3
// plugin. The steps share two nodes, and each builds on those before it.
func TestRealStore(t *testing.T) {
	first, second := startNode(t, "127.66.0.1", nil), startNode(t, "127.66.0.2", nil)
	ca, err := pki.NewCA("private", time.Now())
	require.NoError(t, err)
	pair, err := ca.Issue(pki.Request{CommonName: "s3", IPs: []net.IP{net.ParseIP(s3Host)}, Server: true, Lifetime: time.Hour}, time.Now())
	require.NoError(t, err)
	key := s3server.Key{Access: "1234567", Secret: "first-secret", CreateBuckets: true}
	server, err := s3server.Start(t.Context(), s3server.Options{
		Address: s3Host, Dir: t.TempDir(), Keys: []s3server.Key{key}, Buckets: []string{"snaps"},
		CertPEM: []byte(pair.CertPEM), KeyPEM: []byte(pair.KeyPEM),
	})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	for _, n := range []*node{first, second} {
		require.Eventually(t, func() bool {
			return n.client.Do(t.Context(), http.MethodGet, "/_cluster/health?wait_for_status=yellow", nil, nil) == nil
		}, 5*time.Minute, 200*time.Millisecond)
	}
	good := juju.Bag{
		"access-key": key.Access, "secret-key": key.Secret, "bucket": "snaps", "path": "/prod//a/",
		"endpoint": strings.TrimPrefix(server.HTTPSEndpoint(), "https://") + "/", "tls-ca-chain": ca.CertPEM(),
	}
	objects := func() []string {
		keys, err := server.Objects(t.Context(), "snaps")
		require.NoError(t, err)
		return keys
	}
	// OpenSearch deletes stale objects in the background, but not these.
	records := func() []string {
		return slices.DeleteFunc(objects(), func(key string) bool { return !strings.HasPrefix(key, "prod/a/snap-") })
	}
	step := func(name string, run func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			first.t, second.t = t, t
			run(t)
		})
	}

	step("each fault has its own status", func(t *testing.T) {
		for _, fault := range []struct{ name, key, value, status string }{
			{"untrusted", "tls-ca-chain", "", "is not trusted"},
			{"wrong-key", "secret-key", "wrong", "S3 refuses the keys"},
			{"missing-bucket", "bucket", "missing", `S3 bucket "missing" does not exist`},
			{"closed-port", "endpoint", s3Host + ":1", "cannot connect to S3 endpoint"},
			{"not-tls", "endpoint", strings.TrimPrefix(server.Endpoint(), "http://"), "fails the TLS handshake"},
		} {
			first.offer(good, fault.key, fault.value)
			assert.Contains(t, first.pass().Message, fault.status)
			first.keepRefusal(fault.name)
		}
		buckets, err := server.Buckets(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"snaps"}, buckets)
		assert.Empty(t, objects())

		first.offer(good)
		first.settled()
		assert.Contains(t, objects(), "prod/a/index.latest")
		first.settled()
		assert.Len(t, first.calls, 2)
		first.offer(good, "secret-key", "wrong")
		first.shows(juju.StateBlocked, "S3 refuses the keys")
		first.offer(good)
		first.settled()
		assert.Empty(t, first.restarts)
	})

	var id, books, logs string
	step("a backup is restored in place and under new names", func(t *testing.T) {
		first.call("PUT /_index_template/logs", `{"index_patterns": ["logs"], "data_stream": {}}`)
		first.call("PUT /books", `{"aliases": {"shelf": {}}, "settings": {"number_of_shards": 2}}`)
		for _, index := range []string{"books", "logs", "archive", ".internal"} {
			for n := range 3 {
				first.call("POST /"+index+"/_doc?refresh", fmt.Sprintf(`{"n": %d, "@timestamp": "2026-01-01"}`, n))
			}
		}
		first.call("POST /archive/_close", "")
		books, logs = first.documents("books"), first.documents("logs")
		id = first.create()
		for _, key := range objects() {
			assert.Regexp(t, "^prod/a/", key)
		}
		first.call("POST /books/_doc?refresh", `{"n": 9}`)

		_, err := first.restore(RestoreRequest{BackupID: id})
		require.ErrorContains(t, err, `data stream "logs" exists`)
		restored, err := first.restore(RestoreRequest{BackupID: id, Indices: "-logs", Aliases: true})
		require.NoError(t, err)
		assert.Equal(t, []string{"archive", "books"}, restored)
		assert.Equal(t, books, first.documents("shelf"))

		_, err = first.restore(RestoreRequest{BackupID: id, Indices: "books,logs", RenamePattern: "(.+)", RenameReplacement: "$1_copy", Aliases: true})
		require.NoError(t, err)
		assert.Equal(t, books, first.documents("books_copy"))
		assert.Equal(t, logs, first.documents("logs_copy"))
		assert.Equal(t, books, first.documents("shelf"))
	})

	step("names with signs that mean something in a URL are restored in place", func(t *testing.T) {
		odd := []string{"a+b", "c%20d&é"}
		for _, index := range odd {
			first.call("POST /"+url.QueryEscape(index)+"/_doc?refresh", `{"n": 1}`)
		}
		id := first.create()
		restored, err := first.restore(RestoreRequest{BackupID: id, Indices: strings.Join(odd, ",")})
		require.NoError(t, err)
		assert.Equal(t, odd, restored)
		for _, index := range odd {
			assert.Contains(t, first.documents(url.QueryEscape(index)), `"n":1`)
			first.call("DELETE /"+url.QueryEscape(index), "")
		}
		_, err = first.hook().Delete(t.Context(), id)
		require.NoError(t, err)
	})

	step("no index stays closed", func(t *testing.T) {
		first.call("POST /archive/_close", "")
		first.dieAtRestore(func() { _, _ = first.restore(RestoreRequest{BackupID: id, Indices: "archive,books"}) })
		require.Contains(t, first.closed(), "books")
		first.settled()
		assert.JSONEq(t, `[{"index": "archive"}]`, first.closed())

		first.call("PUT /books/_settings", `{"index.blocks.read_only": true}`)
		_, err := first.restore(RestoreRequest{BackupID: id, Indices: "books"})
		require.ErrorContains(t, err, "index read-only")
		first.settled()
		first.call("PUT /books/_settings", `{"index.blocks.read_only": null}`)

		first.call("DELETE /archive", "")
		first.call("PUT /archive", `{"settings": {"number_of_shards": 3}}`)
		_, err = first.restore(RestoreRequest{BackupID: id, Indices: "archive,books"})
		require.ErrorContains(t, err, `index "archive" has 3 shards and its backup has 1`)
		assert.False(t, first.called("_close"))
	})

	step("global state gives its templates and pipelines, and takes nothing away", func(t *testing.T) {
		first.call("PUT /_ingest/pipeline/lost", `{"processors": []}`)
		first.call("PUT /_component_template/part", `{"template": {"settings": {"number_of_shards": 2}}}`)
		first.call("PUT /_index_template/lost", `{"index_patterns": ["lost"], "composed_of": ["part"]}`)
		first.call("PUT /_cluster/settings", `{"persistent": {"search.max_buckets": 1, "indices.recovery.max_bytes_per_sec": "1mb"}}`)
		first.call("PUT /_cluster/settings", `{"persistent": {"cluster.blocks.read_only_allow_delete": true}}`)
		first.now = first.now.Add(time.Minute)
		old := first.create()
		first.call("PUT /_cluster/settings", `{"persistent": {"cluster.blocks.read_only_allow_delete": null}}`)
		first.call("PUT /_cluster/settings", `{"persistent": {"search.max_buckets": 2, "indices.recovery.max_bytes_per_sec": null}}`)
		for _, path := range []string{"_ingest/pipeline/lost", "_index_template/lost", "_component_template/part"} {
			first.call("DELETE /"+path, "")
		}
		first.call("PUT /_ingest/pipeline/newer", `{"processors": []}`)
		first.call("PUT /_scripts/newer", `{"script": {"lang": "mustache", "source": {"size": "{{n}}"}}}`)
		// The data stream gets a template of another name, which the backup's would overlap.
		first.call("PUT /_index_template/newer", `{"index_patterns": ["logs"], "data_stream": {}, "priority": 1}`)
		first.call("PUT /_index_template/logs", `{"index_patterns": ["other"], "data_stream": {}}`)
		first.call("DELETE /_index_template/logs", "")
		first.call("PUT /_index_template/newer", `{"index_patterns": ["logs"], "data_stream": {}}`)
		state := func() string {
			return fmt.Sprintf("[%s,%s,%s,%s,%s]", first.call("GET /_cluster/settings", ""), first.call("GET /_index_template", ""),
				first.call("GET /_component_template", ""), first.call("GET /_scripts/newer", ""), first.call("GET /_ingest/pipeline", ""))
		}
		before := state()

		first.before = func(call string) error {
			if first.called("/_restore") && strings.HasPrefix(call, "GET") {
				panic("killed")
			}
			return nil
		}
		require.Panics(t, func() { _, _ = first.restore(RestoreRequest{BackupID: old, Include: "templates"}) })
		first.before = nil
		require.Contains(t, first.call("GET /_cluster/settings", ""), "read_only_allow_delete")
		first.settled()
		assert.JSONEq(t, before, state())

		_, err := first.restore(RestoreRequest{BackupID: old, Include: "templates,pipelines"})
		require.ErrorContains(t, err, "include=templates: index_templates/logs (")
		first.call("GET /_index_template/lost", "")
		first.call("GET /_index_template/newer", "")
		assert.JSONEq(t, `{"lost": {"processors": []}, "newer": {"processors": []}}`, first.call("GET /_ingest/pipeline", ""))
		assert.NotContains(t, first.call("GET /_cat/indices?format=json&expand_wildcards=all", ""), workPrefix)
		_, err = first.hook().Delete(t.Context(), old)
		require.NoError(t, err)
	})

	step("a data stream that could not start is restored by the next run", func(t *testing.T) {
		request := RestoreRequest{BackupID: id, Indices: "books,logs", RenamePattern: "(.+)", RenameReplacement: "again-$1"}
		first.call("PUT /_cluster/settings", `{"persistent": {"cluster.routing.allocation.exclude._name": "node"}}`)
		_, err := first.restore(request)
		require.ErrorContains(t, err, "did not start")
		first.call("PUT /_cluster/settings", `{"persistent": {"cluster.routing.allocation.exclude._name": null}}`)
		_, err = first.restore(request)
		require.NoError(t, err)
		assert.Equal(t, books, first.documents("again-books"))
		assert.Equal(t, logs, first.documents("again-logs"))

		// Only its older index cannot start, and the stream takes a document meanwhile.
		first.call("PUT /_index_template/rolled", `{"index_patterns": ["rolled"], "data_stream": {}}`)
		first.call("POST /rolled/_doc?refresh", `{"n": 1, "@timestamp": "2026-01-01"}`)
		first.call("POST /rolled/_rollover", "")
		first.call("PUT /.ds-rolled-000001/_settings", `{"index.routing.allocation.exclude._name": "node"}`)
		request = RestoreRequest{BackupID: first.create(), Indices: "rolled"}
		first.call("DELETE /_data_stream/rolled", "")
		_, err = first.restore(request)
		require.ErrorContains(t, err, "shards of .ds-rolled-000001 did not start")
		first.call("POST /rolled/_doc?refresh", `{"n": 2, "@timestamp": "2026-01-01"}`)
		_, err = first.restore(request)
		require.ErrorContains(t, err, "shards of .ds-rolled-000001 did not start")
		assert.True(t, first.called("POST /.ds-rolled-000001/_close"))
		assert.Contains(t, first.documents(".ds-rolled-000002"), `"n":2`)
		first.call("DELETE /_data_stream/rolled", "")
		_, err = first.hook().Delete(t.Context(), request.BackupID)
		require.NoError(t, err)
	})

	step("a second cluster writes nothing until it claims the path", func(t *testing.T) {
		before := objects()
		second.now = first.now.Add(time.Hour)
		second.offer(good)
		second.shows(juju.StateActive, "another cluster owns")
		restored, err := second.restore(RestoreRequest{BackupID: id})
		require.NoError(t, err)
		assert.Equal(t, []string{"archive", "books", "logs"}, restored)
		assert.Equal(t, books, second.documents("books"))
		assert.Equal(t, logs, second.documents("logs"))
		_, _, err = second.hook().Create(t.Context(), true)
		require.ErrorContains(t, err, "run claim-backups")
		assert.Subset(t, before, objects())

		_, err = second.hook().Claim(t.Context())
		require.NoError(t, err)
		second.settled()
		theirs := second.create()
		before = objects()
		_, _, err = first.hook().Create(t.Context(), true)
		require.ErrorContains(t, err, "run claim-backups")
		first.shows(juju.StateActive, "another cluster owns")
		assert.Subset(t, before, objects())

		_, err = first.hook().Claim(t.Context())
		require.NoError(t, err)
		ours := first.create()
		for _, n := range []*node{first, second} {
			table, err := n.hook().List(t.Context(), "table")
			require.NoError(t, err)
			assert.Regexp(t, fmt.Sprintf(`^backup-id +\| backup-status\n%s \| success\n%s \| success\n%s \| success$`, theirs, ours, id), table)
		}
		before = records()
		_, err = first.hook().Delete(t.Context(), theirs)
		require.NoError(t, err)
		assert.Len(t, records(), len(before)-1)
		repo, err := first.hook().open(t.Context())
		require.NoError(t, err)
		gone, err := repo.describe(t.Context(), strings.ToLower(theirs))
		require.NoError(t, err)
		assert.False(t, gone.good())
		first.keepRefusal("missing-snapshot")
	})

	step("a path that was emptied is claimed anew", func(t *testing.T) {
		second.offer(good, "path", "other")
		second.settled()
		second.create()
		second.call("DELETE /_snapshot/s3-repository/*", "")
		second.create()
		table, err := second.hook().List(t.Context(), "table")
		require.NoError(t, err)
		assert.Equal(t, 1, strings.Count(table, "success"))
	})

	step("the schedule runs and the retention deletes", func(t *testing.T) {
		first.options = options{Schedule: "@daily", Retention: "1"}
		first.settled()
		for range 2 {
			first.now = first.now.Add(24 * time.Hour)
			first.settled()
			for strings.Contains(first.remembered, "running") {
				time.Sleep(first.pause)
				first.settled()
			}
		}
		table, err := first.hook().List(t.Context(), "table")
		require.NoError(t, err)
		assert.Contains(t, table, "2026-03-03T00:00:00Z-scheduled | success")
		assert.NotContains(t, table, "2026-03-02")
		assert.Contains(t, table, id)
		first.options = options{}
	})

	step("a restore whose shards cannot start fails", func(t *testing.T) {
		first.call("PUT /pinned", "")
		pinned := first.create()
		first.call("DELETE /pinned", "")
		first.call("PUT /_cluster/settings", `{"persistent": {"cluster.routing.allocation.exclude._name": "node"}}`)
		_, err := first.restore(RestoreRequest{BackupID: pinned, Indices: "pinned"})
		require.ErrorContains(t, err, "shards of pinned did not start")
		first.call("PUT /_cluster/settings", `{"persistent": {"cluster.routing.allocation.exclude._name": null}}`)
		_, _, err = first.hook().Create(t.Context(), true)
		require.ErrorContains(t, err, "pinned")
		first.keepRefusal("red-index")
		first.call("DELETE /pinned", "")
	})

	step("removal waits for a running backup and deletes none", func(t *testing.T) {
		before := records()
		store, err := first.hook().store()
		require.NoError(t, err)
		store.Settings["max_snapshot_bytes_per_sec"] = "1kb"
		require.NoError(t, first.Do(t.Context(), http.MethodPut, "/_snapshot/s3-repository", definition{Type: "s3", Settings: store.Settings}, nil))
		var noise strings.Builder
		for range 100 {
			noise.WriteString(rand.Text() + " ")
		}
		first.call("POST /books/_doc?refresh", fmt.Sprintf(`{"noise": %q}`, &noise))
		first.call("PUT /_snapshot/s3-repository/slow", `{"indices": "books"}`)
		first.bag = nil
		first.shows(juju.StateMaintenance, "once the work in it ends")
		first.keepRefusal("in-use")
		first.offer(nil)
		for first.pass().State == juju.StateMaintenance {
			time.Sleep(first.pause)
		}
		assert.JSONEq(t, `{}`, first.call("GET /_snapshot", ""))
		assert.Subset(t, records(), before)
	})
}
