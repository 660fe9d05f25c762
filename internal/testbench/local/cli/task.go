package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"opensearch-charm/internal/testbench/model"
)

func (s *session) run() *cobra.Command {
	var f format
	var wait time.Duration
	var paramsFile string
	var stringArgs bool
	cmd := s.command("run UNIT... ACTION [KEY=VALUE...]", "Run an action, and wait for its results", 2, many, func(ctx context.Context, args []string) error {
		at := slices.IndexFunc(args, func(arg string) bool { return !strings.Contains(arg, "/") || strings.Contains(arg, "=") })
		switch {
		case at == 0:
			return fmt.Errorf("invalid unit %q: use the form %s/0 or %s/leader", args[0], args[0], args[0])
		case at < 0 || strings.Contains(args[at], "="):
			return errors.New("no action specified: name it after the unit")
		}
		params, err := s.actionParams(paramsFile, args[at+1:], stringArgs)
		if err != nil {
			return err
		}
		ids, err := s.enqueue(args[:at], func(unit string) (int, error) { return s.model.RunAction(unit, args[at], params) })
		if err != nil {
			return err
		}
		return s.followTasks(ctx, ids, wait, &f, true)
	})
	cmd.Flags().DurationVar(&wait, "wait", time.Minute, "how long to wait for the results")
	cmd.Flags().StringVar(&paramsFile, "params", "", "a YAML file of parameters")
	cmd.Flags().BoolVar(&stringArgs, "string-args", false, "take values as strings, not as YAML")
	return f.addTo(cmd, formatPlain)
}

func (s *session) exec() *cobra.Command {
	var f format
	var wait time.Duration
	var units, apps []string
	cmd := s.command("exec --unit UNIT -- COMMAND...", "Run a shell command with hook tools, between hooks", 1, many, func(ctx context.Context, args []string) error {
		for _, app := range apps {
			if _, err := s.model.Charm(app); err != nil {
				return err
			}
			units = append(units, s.model.Units(app)...)
		}
		if len(units) == 0 {
			return errors.New("no unit to run on: give --unit or --application")
		}
		command := args[0]
		if len(args) > 1 {
			command = shellQuote(args)
		}
		if strings.TrimSpace(command) == "" {
			return errors.New("no commands specified")
		}
		ids, err := s.enqueue(units, func(unit string) (int, error) { return s.model.RunCommand(unit, command) })
		if err != nil {
			return err
		}
		return s.followTasks(ctx, ids, wait, &f, false)
	})
	cmd.Flags().StringSliceVarP(&units, "unit", "u", nil, "units to run on")
	cmd.Flags().StringSliceVarP(&apps, "application", "a", nil, "applications on whose units to run")
	cmd.Flags().DurationVar(&wait, "wait", 5*time.Minute, "how long to wait for the results")
	return f.addTo(cmd, formatPlain)
}

func shellQuote(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = arg
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'") {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func (s *session) actionParams(file string, args []string, asStrings bool) (map[string]any, error) {
	params := map[string]any{}
	if file != "" {
		data, err := s.readFile(file)
		if err == nil {
			err = yaml.Unmarshal(data, params)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read parameters from %s: %w", file, err)
		}
	}
	for _, arg := range args {
		key, text, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("argument %q must be of the form key.key.key...=value", arg)
		}
		var value any = text
		if !asStrings && text != "" {
			if err := yaml.Unmarshal([]byte(text), &value); err != nil {
				return nil, fmt.Errorf("the value of %q is not YAML: quote it, or add --string-args", key)
			}
			// Juju's YAML has no timestamps.
			if _, ok := value.(time.Time); ok {
				value = text
			}
		}
		model.SetNested(params, strings.Split(key, "."), value)
	}
	return params, nil
}

// enqueue queues a task on each unit, or on none if one does not exist.
func (s *session) enqueue(units []string, add func(unit string) (int, error)) ([]int, error) {
	for _, unit := range units {
		if _, err := s.model.Pod(unit); err != nil {
			return nil, err
		}
	}
	ids := make([]int, len(units))
	for i, unit := range units {
		var err error
		if ids[i], err = add(unit); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// followTasks waits for tasks and prints their results. As on Juju, it fails
// only for a return code: an action that calls action-fail and exits 0 is no error.
func (s *session) followTasks(ctx context.Context, ids []int, wait time.Duration, f *format, announce bool) error {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	views := map[string]taskView{}
	var failures []error
	for _, id := range ids {
		if announce {
			fmt.Fprintf(s.Err, "Waiting for task %d...\n", id)
		}
		task, err := s.awaitTask(ctx, id)
		if err != nil {
			return err
		}
		views[task.Unit] = viewTask(task)
		if f.name == formatPlain {
			if err := s.printTask(f, task, len(ids) > 1); err != nil {
				return err
			}
		}
		if task.ExitCode != 0 {
			failures = append(failures, fmt.Errorf("task %d on %s failed with return code %d", id, task.Unit, task.ExitCode))
		}
	}
	if f.name != formatPlain {
		failures = append(failures, f.write(s.Out, views))
	}
	return errors.Join(failures...)
}

func (s *session) awaitTask(ctx context.Context, id int) (model.Task, error) {
	var task model.Task
	shown := 0
	err := s.poll(ctx, func() (bool, error) {
		var err error
		if task, err = s.model.Task(id); err != nil {
			return false, err
		}
		for _, entry := range task.Log[shown:] {
			fmt.Fprintln(s.Err, entry.Time.Format(time.TimeOnly), entry.Message)
		}
		shown = len(task.Log)
		return task.Done(), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("timed out waiting for results from %s: task %d is still %s; allow more with --wait", task.Unit, id, task.Status)
	}
	return task, err
}

func (s *session) printTask(f *format, task model.Task, named bool) error {
	if named {
		fmt.Fprintf(s.Out, "%s:\n", task.Unit)
	}
	if task.Status == model.TaskFailed {
		fmt.Fprintf(s.Out, "Action id %d failed: %s\n", task.ID, task.Message)
	}
	if len(task.Results) > 0 {
		if err := f.write(s.Out, task.Results); err != nil {
			return err
		}
	}
	_, outErr := io.WriteString(s.Out, task.Stdout)
	_, errErr := io.WriteString(s.Err, task.Stderr)
	return errors.Join(outErr, errErr)
}

type taskView struct {
	ID      string            `json:"id"`
	Log     []string          `json:"log,omitempty"`
	Message string            `json:"message,omitempty"`
	Results map[string]any    `json:"results"`
	Status  string            `json:"status"`
	Timing  map[string]string `json:"timing"`
	Unit    string            `json:"unit"`
}

func viewTask(task model.Task) taskView {
	stamp := func(t time.Time) string { return t.UTC().Truncate(time.Second).String() }
	view := taskView{
		ID: strconv.Itoa(task.ID), Message: task.Message, Results: maps.Clone(task.Results), Status: task.Status, Unit: task.Unit,
		Timing: map[string]string{"enqueued": stamp(task.Enqueued), "started": stamp(task.Started), "completed": stamp(task.Completed)},
	}
	view.Results["return-code"] = task.ExitCode
	if task.Stdout != "" {
		view.Results["stdout"] = task.Stdout
	}
	if task.Stderr != "" {
		view.Results["stderr"] = task.Stderr
	}
	for _, entry := range task.Log {
		view.Log = append(view.Log, stamp(entry.Time)+" "+entry.Message)
	}
	return view
}
