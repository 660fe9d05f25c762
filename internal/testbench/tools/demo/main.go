// Command demo shows the charm's main jobs on real programs, in a model of its
// own, and leaves nothing behind. Run it with "make demo".
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"opensearch-charm/internal/pack"
	"opensearch-charm/internal/testbench/workloads"
	"opensearch-charm/internal/testbench/workloads/s3server"
)

const (
	charm       = "./dist/opensearch-go-k8s_" + runtime.GOARCH + ".charm"
	vectorIndex = `{"settings":{"index.knn":true,"number_of_replicas":0},"mappings":{"properties":{"v":{"type":"knn_vector","dimension":2,"method":{"name":"hnsw","engine":"lucene"}}}}}`
	nearest     = `{"size":1,"query":{"knn":{"v":{"vector":[2,2],"k":1}}}}`
	jvm         = "_nodes/_local/jvm?filter_path=nodes.*.jvm.start_time_in_millis"
	objects     = `
index_templates:
  books: {index_patterns: [books], template: {settings: {number_of_replicas: 0}}}
roles:
  reader: {index_permissions: [{index_patterns: [books], allowed_actions: [read]}]}
users:
  ada: {opendistro_security_roles: [reader]}`
)

func main() {
	began := time.Now()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Printf("\nDone in %v, and cleaned up.\n", time.Since(began).Round(time.Second))
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed pipe must fail a write, and not end the program before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	dir, err := os.MkdirTemp("", "opensearch-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	// The server is slow to take its first write, so it starts well before it is needed.
	key := s3server.Key{Access: "demo", Secret: "demo-secret"}
	s3, err := s3server.Start(ctx, s3server.Options{Address: "127.66.2.1", Dir: filepath.Join(dir, "s3"), Keys: []s3server.Key{key}, Buckets: []string{"backups"}})
	if err != nil {
		return err
	}
	defer s3.Stop()
	provider, err := pack.Charm(ctx, pack.Options{Dir: "examples/bucket", Main: ".", Arch: runtime.GOARCH, OutDir: "dist"})
	if err != nil {
		return err
	}

	t := &terminal{ctx: ctx, model: filepath.Join(dir, "model")}
	defer func() { err = errors.Join(err, t.destroy()) }()
	t.juju("model-config", "update-status-hook-interval=60m")
	toggleKNN(t)
	started := declareUser(t)
	diagnose(t)
	backUp(t, "./"+provider, "endpoint="+s3.Endpoint(), "bucket=backups", "access-key="+key.Access, "secret-key="+key.Secret)

	t.say("It is still the same JVM")
	t.expect(t.call(200, "GET", jvm, ""), started)
	t.showHealthy("books")
	return t.err
}

func toggleKNN(t *terminal) {
	t.say("Deploy OpenSearch 2.19, with TLS and a generated password")
	t.juju("deploy", charm, "search", "--trust", "--resource", "opensearch-image="+workloads.Image2, "--config", "heap_size=512m")
	t.juju("wait")
	t.login("search", "admin")
	started := t.call(200, "GET", jvm, "")

	t.say("Index a vector")
	t.call(200, "PUT", "vectors", vectorIndex)
	t.call(201, "PUT", "vectors/_doc/1?filter_path=result", `{"v":[1,1]}`)

	t.say("Turn k-NN off: the next vector is refused")
	t.juju("config", "search", "plugin_opensearch_knn=false")
	t.juju("wait")
	t.expect(t.call(400, "PUT", "vectors/_doc/2", `{"v":[2,2]}`), "KNN plugin is disabled")

	t.say("Turn it on again")
	t.juju("config", "search", "plugin_opensearch_knn=true")
	t.juju("wait")
	t.call(201, "PUT", "vectors/_doc/2?refresh&filter_path=result", `{"v":[2,2]}`)
	t.expect(t.call(200, "POST", "vectors/_search?filter_path=hits.hits._id", nearest), `"_id":"2"`)

	t.say("It is still the same JVM")
	t.expect(t.call(200, "GET", jvm, ""), started)
	t.showHealthy("search")
	t.juju("remove-application", "search", "--no-prompt", "--destroy-storage")
}

// declareUser returns when the JVM of the application books started.
func declareUser(t *terminal) string {
	t.say("Deploy OpenSearch 3.5")
	t.juju("deploy", charm, "books", "--trust", "--resource", "opensearch-image="+workloads.Image3, "--config", "heap_size=512m")
	t.juju("wait")
	t.login("books", "admin")
	started := t.call(200, "GET", jvm, "")

	t.say("Declare a template, a role and a user")
	t.juju("config", "books", "objects="+objects)
	t.juju("wait")
	t.call(201, "PUT", "books/_doc/1?refresh&filter_path=result", `{"title":"Middlemarch"}`)

	t.say("As that user, with its generated password: read, but not write")
	t.login("books", "ada")
	t.expect(t.call(200, "GET", "books/_source/1", ""), "Middlemarch")
	t.call(403, "DELETE", "books/_doc/1?filter_path=error.type", "")
	t.login("books", "admin")
	return started
}

func diagnose(t *terminal) {
	t.say("Plant a fault: an index for a rack that no node is in")
	t.call(200, "PUT", "orders?wait_for_active_shards=0", `{"settings":{"number_of_replicas":0,"index.routing.allocation.require.rack":"nine"}}`)
	t.expect(t.action("books/leader", "diagnose"), "an allocation filter excludes every node")

	t.say("Mend it")
	t.call(200, "PUT", "orders/_settings", `{"index.routing.allocation.require.rack":null}`)
	t.call(200, "GET", "_cluster/health?wait_for_status=green&filter_path=status", "")
}

func backUp(t *terminal, provider string, bucket ...string) {
	t.say("Relate it to S3, and back up")
	t.juju("deploy", provider, "s3")
	t.juju(append([]string{"config", "s3"}, bucket...)...)
	t.juju("integrate", "books", "s3")
	t.juju("wait")
	_, id, _ := strings.Cut(t.action("books/leader", "create-backup", "--wait", "5m"), "backup-id: ")
	id, _, _ = strings.Cut(id, "\n")

	t.say("Lose the index, and restore it")
	t.call(200, "DELETE", "books", "")
	t.action("books/leader", "restore", "backup-id="+strings.Trim(id, `"'`), "--string-args", "--wait", "5m")
	t.expect(t.call(200, "GET", "books/_source/1", ""), "Middlemarch")
}
