//go:build integration

package harness_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"opensearch-charm/tests/harness"
)

func TestCallersCommands(t *testing.T) {
	calls := 0
	harness.Run(t, harness.Params{
		Env: []string{"GREETING=hello"},
		Commands: map[string]harness.Command{
			"count": func(_ *testscript.TestScript, _ []string, stdout io.Writer) error {
				if calls++; calls < 3 {
					return errors.New("too early")
				}
				_, err := fmt.Fprintf(stdout, `{"calls": %d}`, calls)
				return err
			},
		},
	})
}

// The test runs itself, with a script that kills its own test.
func TestAKilledTestLeavesNoModel(t *testing.T) {
	const scriptsVariable = "DOOMED_SCRIPTS"
	if dir := os.Getenv(scriptsVariable); dir != "" {
		harness.Run(t, harness.Params{Dir: dir, Commands: map[string]harness.Command{
			"die": func(ts *testscript.TestScript, _ []string, _ io.Writer) error {
				fmt.Print(ts.Getenv("JUJU_LOCAL_DIR"))
				return syscall.Kill(os.Getpid(), syscall.SIGKILL)
			},
		}})
		return
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "doomed.txtar"), []byte("juju status\ndie\n"), 0o600))
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), scriptsVariable+"="+dir, "TMPDIR="+dir, "GOTMPDIR="+dir, "JUJU=")
	model, err := cmd.Output()
	require.ErrorContains(t, err, "signal: killed", "%s", model)
	require.Eventually(t, func() bool {
		left, err := os.ReadDir(string(model))
		return err == nil && len(left) == 0
	}, time.Minute, 20*time.Millisecond, "the model in %s still runs", model)
}
