// Juju-local stands in for Juju's controller and unit agents on one Linux
// machine, to try and test Kubernetes sidecar charms.
package main

import (
	"os"
	"path/filepath"
	"slices"

	"opensearch-charm/internal/testbench/local/cli"
	"opensearch-charm/internal/testbench/local/jujuc"
	"opensearch-charm/internal/testbench/model"
)

func main() {
	// With no jujuc beside this program, the hook tools are links to a copy of it.
	if slices.Contains(model.ToolNames(), filepath.Base(os.Args[0])) {
		os.Exit(jujuc.Main(os.Args))
	}
	os.Exit(cli.Main(os.Args[1:]))
}
