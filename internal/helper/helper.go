// Package helper is the part of the charm's binary that runs in the workload
// container. It launches the node, and wakes the charm when the node changes.
package helper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
)

// The helper's commands.
const (
	Launch = "launch"
	Watch  = "watch"
	Run    = "run"
)

const usage = `usage: helper run TOOL [ARG...]

Runs one of OpenSearch's tools, such as opensearch-node or opensearch-shard, as
the node's user and with its paths`

// Main runs one command and returns the exit code.
func Main(ctx context.Context, args []string) int {
	var err error
	switch {
	case len(args) == 1 && args[0] == Launch:
		err = launch(ctx)
	case len(args) == 1 && args[0] == Watch:
		err = watch(ctx)
	case len(args) >= 2 && args[0] == Run:
		err = runTool(ctx, args[1], args[2:])
	default:
		err = errors.New(usage)
	}
	var exit *exec.ExitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit) && exit.Exited():
		return exit.ExitCode()
	}
	fmt.Fprintln(os.Stderr, err)
	return 1
}

func runTool(ctx context.Context, tool string, args []string) error {
	image, err := load[node.Image](node.ImageFile)
	if err != nil {
		return err
	}
	cmd := command(ctx, image, tool, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// command prepares one of OpenSearch's programs to run as the node's user.
func command(ctx context.Context, image node.Image, tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, node.Home+"/bin/"+tool, args...)
	cmd.Dir = node.Home
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "HOME=") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "HOME="+node.Home)
	for name, value := range image.Environment() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if os.Geteuid() != image.Owner.UID {
		user := &syscall.Credential{Uid: uint32(image.Owner.UID), Gid: uint32(image.Owner.GID)} //nolint:gosec // Ids fit.
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	}
	return cmd
}

// load reads a record. A missing file gives the zero value.
func load[T stored.Format](file string) (T, error) {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return *new(T), err
	}
	value, err := stored.Decode[T](data)
	if err != nil {
		return value, fmt.Errorf("cannot read %s: %w", file, err)
	}
	return value, nil
}

// store replaces a record atomically.
func store[T stored.Format](file string, value T) error {
	if err := os.WriteFile(file+".new", stored.Encode(value), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
