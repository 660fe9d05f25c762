package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"
)

const asJSON = "--format=json"

// action is "juju run" with a verdict: juju exits 0 when an action fails.
func (h *harness) action(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	if len(args) < 2 {
		return usageError("action UNIT... NAME [ARG...]")
	}
	output, err := h.output(context.Background(), ts.MkAbs("."), "juju", append([]string{"run", asJSON}, args...)...)
	var tasks map[string]struct {
		Status, Message string
		Results         map[string]any
	}
	if json.Unmarshal([]byte(output), &tasks) != nil || len(tasks) == 0 {
		return notRunError{errors.Join(errors.New("the action did not run"), err)}
	}
	raw := slices.Contains(args, asJSON)
	if raw {
		fmt.Fprint(stdout, output)
	}
	var failures []error
	for _, unit := range slices.Sorted(maps.Keys(tasks)) {
		task := tasks[unit]
		if task.Status != "completed" {
			stderr, _ := task.Results["stderr"].(string)
			failures = append(failures, fmt.Errorf("the action on %s has status %s: %s\n%s", unit, task.Status, task.Message, stderr))
		}
		if !raw {
			if len(tasks) > 1 {
				fmt.Fprintf(stdout, "%s:\n", unit)
			}
			failures = append(failures, printResults(stdout, task.Results))
		}
	}
	return errors.Join(failures...)
}

// notRunError is a failure of juju itself, such as a timeout. "!" does not excuse it.
type notRunError struct{ error }

// printResults prints an action's own results, and then what it wrote to stdout.
func printResults(w io.Writer, results map[string]any) error {
	printed, _ := results["stdout"].(string)
	for _, key := range []string{"return-code", "stdout", "stderr"} {
		delete(results, key)
	}
	if len(results) > 0 {
		encoder := yaml.NewEncoder(w)
		encoder.SetIndent(2)
		if err := encoder.Encode(results); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, printed)
	return err
}
