//go:build integration

// Package examples_test runs the example charms on the real Pebble.
package examples_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pack"
	"opensearch-charm/tests/harness"
)

func TestExamples(t *testing.T) {
	root, err := harness.Root()
	require.NoError(t, err)
	var env []string
	for variable, name := range map[string]string{"WEB": "web", "BUCKET": "bucket"} {
		archive, err := pack.Charm(t.Context(), pack.Options{Dir: filepath.Join(root, "examples", name), Main: ".", Arch: runtime.GOARCH, OutDir: t.TempDir()})
		require.NoError(t, err)
		env = append(env, variable+"="+archive)
	}
	harness.Run(t, harness.Params{Env: env, Timeout: 2 * time.Minute, Commands: map[string]harness.Command{"get": get}})
}

func get(_ *testscript.TestScript, args []string, stdout io.Writer) error {
	response, err := (&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{}}).Get(args[0])
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", args[0], response.Status)
	}
	_, err = io.Copy(stdout, response.Body)
	return err
}
