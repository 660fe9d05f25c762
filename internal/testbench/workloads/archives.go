package workloads

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"opensearch-charm/internal/testbench/local/pod"
)

// Most of a node's start goes into parsing and verifying classes. A class data
// archive holds them ready to map. The JVM checks an archive against the jars, and
// does without it if they differ.
const (
	nodeArchive  = home + "/jdk/lib/server/node.jsa"
	toolsArchive = home + "/jdk/lib/server/tools.jsa"
)

// javaWrapper takes the place of jdk/bin/java. OpenSearch's scripts run eight short
// JVMs before the node's, and offer no way to give most of them options. Later
// options win, so the node's own still apply. Outside a container it runs the same
// JVM, with no archive.
const javaWrapper = `#!/bin/sh
exec "${0%%/*}/../lib/java" -XX:TieredStopAtLevel=1 -XX:SharedArchiveFile=` + toolsArchive + ` %s -cp '` + home + `/lib/*' "$@"
`

// dumpArchives turns the lists of loaded classes into archives. The JVM cannot read
// back its own longest lines, and the numbers in one list clash with another's.
const dumpArchives = `
dump() { jdk/bin/java -Xshare:dump -cp "$PWD/lib/*" "$@"; }
OPENSEARCH_JAVA_OPTS=-XX:DumpLoadedClassList=/tmp/tool-keystore bin/opensearch-keystore list
OPENSEARCH_TMPDIR=/tmp jdk/bin/java -XX:DumpLoadedClassList=/tmp/tool-options -cp "$PWD/lib/*" org.opensearch.tools.launchers.JvmOptionsParser config
cat /tmp/tool-* | grep -v -e ' source: ' -e '^@cp ' | sed 's/ id: .*//' >/tmp/tools
dump -XX:SharedClassListFile=/tmp/tools -XX:SharedArchiveFile=` + outDir + `/tools.jsa

grep -v '^@.\{4000\}' /tmp/node >/tmp/node-short
dump -XX:SharedClassListFile=/tmp/node-short -XX:SharedArchiveFile=` + outDir + `/node.jsa -Xmx1g -XX:+UseG1GC --add-modules=jdk.incubator.vector "$@"
`

// quietArchives stops notes about optimisations that an archive cannot give from
// being printed as errors.
func (j jdk) quietArchives() []string {
	if j.major >= 25 {
		return []string{"-Xlog:cds*=off", "-Xlog:aot*=off"}
	}
	return []string{"-Xlog:cds*=off"}
}

// addArchives boots a node to learn which classes it loads, and archives them.
func (img image) addArchives(ctx context.Context, t *tree, tools pod.Tools) {
	// An archive is valid only for a JVM with the same object layout and boot
	// class path. These mirror 3.x's jvm.options and its agent's manifest.
	var options []string
	if img.version == Version3 {
		jars := slices.DeleteFunc(t.list(t.path(home+"/agent")), func(name string) bool { return name == "opensearch-agent.jar" })
		slices.Reverse(jars)
		options = []string{"-XX:+UseCompactObjectHeaders", "-Xbootclasspath/a:" + home + "/agent/" + strings.Join(jars, ":"+home+"/agent/")}
	}
	img.produce(t, tools, func(w *workshop) error {
		if err := w.train(ctx); err != nil {
			return err
		}
		return w.run(ctx, append([]string{"sh", "-ec", dumpArchives, "sh"}, options...)...)
	}, nodeArchive, toolsArchive)

	t.add(home+"/jdk/lib/java", t.path(home+"/jdk/bin/java"))
	t.write(home+"/jdk/bin/java", fmt.Appendf(nil, javaWrapper, "'"+strings.Join(img.jdk.quietArchives(), "' '")+"'"), 0o755)
	t.edit(img.layout.config+optionsFile, func(text string) string { return text + "-XX:SharedArchiveFile=" + nodeArchive + "\n" })
}

// train takes a node through a start, common requests and a stop, and leaves the
// list of the classes that it loaded in /tmp/node.
func (w *workshop) train(ctx context.Context) error {
	n, err := w.configureNode(ctx)
	if err != nil {
		return err
	}
	const script = "echo -XX:DumpLoadedClassList=/tmp/node >config/jvm.options.d/train.options; exec bin/opensearch >" + outDir + "/node.log 2>&1"
	server := w.container.Command([]string{"sh", "-c", script}, nil, home)
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = server.Wait() // It fails even when it stops as asked.
	}()
	if err := n.await(ctx, exited); err != nil {
		return err
	}
	for _, r := range []struct{ method, path, body string }{
		{http.MethodGet, "/_cluster/health", ""},
		{http.MethodGet, "/_nodes", ""},
		{http.MethodPut, "/_cluster/settings", `{"persistent": {"action.auto_create_index": true}}`},
		{http.MethodGet, "/_cluster/settings?include_defaults&flat_settings", ""},
		{http.MethodPost, "/_nodes/reload_secure_settings", ""},
		{http.MethodPost, "/notes/_doc?refresh", `{"text": "a note"}`},
		{http.MethodGet, "/notes/_search?q=note", ""},
		{http.MethodGet, "/_cat/shards", ""},
	} {
		if _, err := n.call(ctx, r.method, r.path, r.body); err != nil {
			return err
		}
	}
	server.Signal(syscall.SIGTERM)
	select {
	case <-exited:
		return w.run(ctx, "rm", "config/jvm.options.d/train.options")
	case <-ctx.Done():
		return ctx.Err()
	}
}
