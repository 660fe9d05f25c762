// Command dispatch is the charm. Juju runs it with no arguments for each hook.
// The charm copies it into the workload container, where it runs with arguments
// as the node's launcher and watcher.
package main

import (
	"context"
	"os"
	"path/filepath"
	"runtime"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
	_ "opensearch-charm/plugins/builtin"
)

func main() {
	if filepath.Base(os.Args[0]) == filepath.Base(node.Helper) {
		os.Exit(helper.Main(context.Background(), os.Args[1:]))
	}
	// A hook mostly waits for others. More threads would only wake each other.
	runtime.GOMAXPROCS(1)
	charm.Main(opensearch.New)
}
