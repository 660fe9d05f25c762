//go:build integration

package workloads

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/local/pod"
)

func open(t *testing.T, img image) *workshop {
	t.Helper()
	tools, err := pod.FindTools()
	require.NoError(t, err)
	root, err := pod.FindImage(img.name)
	require.NoError(t, err)
	w, err := img.openWorkshop(root, tools)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.close()) })
	require.NoError(t, copyFile(filepath.Join(w.dir, outDir, "pebble"), tools.Pebble))
	require.NoError(t, os.Chmod(filepath.Join(w.dir, outDir, "pebble"), 0o755))
	return w
}

func sh(t *testing.T, w *workshop, script string) string {
	t.Helper()
	output, err := w.container.Command([]string{"sh", "-ec", script}, nil, home).CombinedOutput(t.Context())
	require.NoError(t, err, "%s: %s", script, output)
	return strings.TrimSpace(string(output))
}

func call(t *testing.T, n *node, method, path string) string {
	t.Helper()
	answer, err := n.call(t.Context(), method, path, "")
	require.NoError(t, err)
	return answer
}

// boot starts a node under Pebble, and returns it with a function that stops it.
func boot(t *testing.T, w *workshop) (*node, func()) {
	t.Helper()
	n, err := w.configureNode(t.Context())
	require.NoError(t, err)
	sh(t, w, `printf '%s\n' -Xms512m -Xmx512m >$OPENSEARCH_PATH_CONF/jvm.options.d/heap.options; mkdir -p /tmp/pebble/layers
		echo 'services: {node: {override: replace, command: `+home+`/bin/opensearch, startup: enabled, on-failure: shutdown}}' >/tmp/pebble/layers/001-node.yaml`)
	began := time.Now()
	pebble := w.container.Command([]string{"sh", "-c", "PEBBLE=/tmp/pebble exec /out/pebble run --verbose >/out/node.log 2>&1"}, nil, "")
	require.NoError(t, pebble.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = pebble.Wait()
	}()
	require.NoError(t, n.await(t.Context(), exited))
	t.Logf("ready after %.1f s; CPU: %s", time.Since(began).Seconds(),
		sh(t, w, `awk '$2 == "(java)" { print ($14 + $15) / 100 " s in the node, " ($16 + $17) / 100 " s in its launchers" }' /proc/[0-9]*/stat`))
	return n, func() {
		pebble.Signal(syscall.SIGTERM)
		<-exited
	}
}

var failedCheck = regexp.MustCompile(`WARN \]\[o\.o\.b\.BootstrapChecks *\] \[node\] (.*)`)

func TestImagesBootAndTheirToolsRun(t *testing.T) {
	plugins := map[string][]string{
		Image2:      {"opensearch-knn", "opensearch-security"},
		Image2Bare:  {},
		Image3:      {"opensearch-knn", "opensearch-neural-search", "opensearch-security", "repository-s3"},
		Image3Rock:  {"opensearch-security", "repository-azure", "repository-gcs", "repository-s3"},
		Image3Stock: {"opensearch-knn", "opensearch-neural-search", "opensearch-security"},
	}
	for _, img := range images {
		t.Run(img.name, func(t *testing.T) {
			w := open(t, img)
			assert.Equal(t, sh(t, w, "id -u"), sh(t, w, "stat -c %u $OPENSEARCH_PATH_CONF"))
			assert.Equal(t, plugins[img.name], strings.Fields(sh(t, w, "bin/opensearch-plugin list 2>/dev/null")))
			// The others differ from these only by the plugins that they lack.
			if !img.archives && img.layout != rock {
				return
			}
			assert.Equal(t, "keystore.seed", sh(t, w, "bin/opensearch-keystore create >/dev/null; bin/opensearch-keystore list"))

			if img.layout == rock {
				assert.Contains(t, sh(t, w, "bin/opensearch 2>&1 || true"), "Error opening log file 'logs/gc.log'")
				sh(t, w, "mkdir logs")
			}
			n, stop := boot(t, w)
			assert.Contains(t, call(t, n, http.MethodGet, "/"), `"number" : "`+img.version)
			assert.ElementsMatch(t, plugins[img.name], strings.Fields(call(t, n, http.MethodGet, "/_cat/plugins?h=component")))
			info := call(t, n, http.MethodGet, "/_nodes/_local/jvm")
			assert.Equal(t, ChecksEnforced(), strings.Contains(info, "-Dopensearch.enforce.bootstrap.checks=true"))
			assert.Equal(t, img.layout == rock, strings.Contains(info, "trustStore=/etc/opensearch/certificates/cacerts.p12"))
			assert.Equal(t, img.archives, strings.Contains(sh(t, w, "cat /proc/[0-9]*/maps 2>/dev/null || true"), "node.jsa"), "the JVM accepts its archive")
			for _, match := range failedCheck.FindAllStringSubmatch(sh(t, w, "cat /out/node.log"), -1) {
				assert.Contains(t, match[1], "max file descriptors", "no other bootstrap check fails")
			}
			if img.layout == rock {
				assert.Contains(t, call(t, n, http.MethodPost, "/_nodes/reload_secure_settings"), "If you want to use an azure repository")
			}
			stop()
			assert.NotEmpty(t, sh(t, w, "ls logs/gc.log "+img.layout.data+"/nodes"))
			assert.Contains(t, sh(t, w, "bin/opensearch-node repurpose"), "to clean-up found")
		})
	}
}
