package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/workloads"
)

const app = "search"

// model is the folder of a model of juju-local.
type model string

// output runs a program, whose complaints go into the error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s%s", cmd, err, out, stderr.String())
	}
	return string(out), nil
}

func (m model) feed(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "bin/juju-local", args...)
	cmd.Env, cmd.Stdin = append(os.Environ(), "JUJU_LOCAL_DIR="+string(m), "JUJU_MODEL="), stdin
	return output(cmd)
}

func (m model) ask(ctx context.Context, args ...string) (string, error) {
	return m.feed(ctx, nil, args...)
}

func (m model) do(ctx context.Context, args ...string) error {
	_, err := m.ask(ctx, args...)
	return err
}

func (m model) query(ctx context.Context, into any, args ...string) error {
	out, err := m.ask(ctx, append(args, "--format=json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), into)
}

// inWorkload runs a shell command in the workload container of a unit.
func (m model) inWorkload(ctx context.Context, unit int, command string) (string, error) {
	return m.ask(ctx, "ssh", "--container", node.Container, unitName(unit), command)
}

func unitName(number int) string { return app + "/" + strconv.Itoa(number) }

func (m model) create(ctx context.Context) error {
	return m.do(ctx, "model-config", "update-status-hook-interval=60m")
}

// destroy ends the model, also after an interrupt.
func (m model) destroy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	return m.do(ctx, "destroy-model", "--no-prompt", "--destroy-storage", "--force")
}

// deploy returns once every unit is active, with their addresses.
func (m model) deploy(ctx context.Context, units int) ([]string, error) {
	err := m.do(ctx, "deploy", "./dist/opensearch-go-k8s_"+runtime.GOARCH+".charm", app, "-n", strconv.Itoa(units),
		"--resource", "opensearch-image="+workloads.Image3, "--config", "heap_size=512m", "--config", "volume_claim_delete_policy=Retain")
	if err != nil {
		return nil, err
	}
	return m.awaitActive(ctx)
}

// awaitActive waits until no hook is owed, and returns the units' addresses.
func (m model) awaitActive(ctx context.Context) ([]string, error) {
	var status struct {
		Applications map[string]struct {
			Units map[string]struct {
				Address  string
				Workload struct{ Current, Message string } `json:"workload-status"`
			}
		}
	}
	if err := errors.Join(m.do(ctx, "wait"), m.query(ctx, &status, "status")); err != nil {
		return nil, err
	}
	units := status.Applications[app].Units
	addresses := make([]string, len(units))
	for i := range addresses {
		unit := units[unitName(i)]
		if unit.Workload.Current != "active" {
			return nil, fmt.Errorf("%s is %s, not active: %s", unitName(i), unit.Workload.Current, unit.Workload.Message)
		}
		addresses[i] = unit.Address
	}
	return addresses, nil
}

// hooksRun counts the hooks that a unit's agent has logged.
func (m model) hooksRun(ctx context.Context, unit string) (int, error) {
	log, err := m.ask(ctx, "debug-log", "--replay", "--no-tail", "--include", unit)
	hooks := strings.Count(log, ` ran "`)
	if err == nil && hooks == 0 {
		err = fmt.Errorf("the log shows no hook of %s", unit)
	}
	return hooks, err
}

// hook is what the stopwatch notes of one run of dispatch.
type hook struct {
	Name  string
	Began time.Time
	Took  time.Duration
	// Peak is the resident memory in bytes.
	Peak  int64
	Tools []string
}

// installStopwatch puts the program in the place of a unit's dispatch.
func (m model) installStopwatch(ctx context.Context, unit, program string) error {
	binary, err := os.Open(program)
	if err != nil {
		return err
	}
	defer binary.Close()
	if _, err := m.feed(ctx, binary, "ssh", unit, "cat >/tmp/stopwatch"); err != nil {
		return err
	}
	return m.do(ctx, "exec", "--unit", unit, "--", "mv dispatch dispatch.real && install /tmp/stopwatch dispatch")
}

// hooksAfter runs a command between a unit's hooks, and returns the hooks that
// have run since the last call.
func (m model) hooksAfter(ctx context.Context, unit, command string) ([]hook, error) {
	out, err := m.ask(ctx, "exec", "--unit", unit, "--", command+" >&2 && cat hooks.log && rm hooks.log")
	var hooks []hook
	for lines := json.NewDecoder(strings.NewReader(out)); err == nil && lines.More(); {
		var h hook
		err = lines.Decode(&h)
		hooks = append(hooks, h)
	}
	return hooks, err
}

// updateStatus runs that hook on a unit, with more variables if given.
func (m model) updateStatus(ctx context.Context, unit, variables string) (hook, error) {
	hooks, err := m.hooksAfter(ctx, unit, variables+" JUJU_DISPATCH_PATH=hooks/update-status JUJU_HOOK_NAME=update-status ./dispatch")
	if err != nil {
		return hook{}, err
	}
	return hooks[len(hooks)-1], nil
}
