//go:build integration

package e2e_test

import (
	"context"
	"io"

	"github.com/rogpeppe/go-internal/testscript"

	"opensearch-charm/internal/testbench/released"
)

func init() {
	commands["pack-release"] = packRelease
}

// pack-release builds the last release from the history, and sets $RELEASE to its charm.
func packRelease(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) != 0 {
		ts.Fatalf("usage: pack-release")
	}
	charm, err := released.Pack(context.Background(), ts.Getenv("ROOT"), ts.MkAbs("release"))
	ts.Setenv("RELEASE", charm)
	return err
}
