//go:build integration

package harness_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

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
