// Command pack writes the charm in the current folder to dist, once for each
// architecture among its arguments.
package main

import (
	"context"
	"fmt"
	"os"

	"opensearch-charm/internal/pack"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, `error: no architecture is given: try "make pack ARCHS=amd64"`)
		os.Exit(2)
	}
	for _, arch := range os.Args[1:] {
		path, err := pack.Charm(context.Background(), pack.Options{Dir: ".", Main: "./cmd/dispatch", Arch: arch, OutDir: "dist"})
		if err != nil {
			fmt.Fprintln(os.Stderr, "error:", err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}
