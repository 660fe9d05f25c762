// Jujuc is every hook tool of juju-local, in a program that starts fast.
// Juju-local uses the one that lies beside it.
package main

import (
	"os"

	"opensearch-charm/internal/testbench/local/jujuc"
)

func main() {
	os.Exit(jujuc.Main(os.Args))
}
