// Package helper is the part of the charm's binary that runs in the workload
// container. It launches the node, and wakes the charm when the node changes.
package helper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"opensearch-charm/containers"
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

// container is where the helper runs.
type container struct {
	// root goes before every path. It is empty but in tests.
	root           string
	httpPort       int
	stdout, stderr io.Writer
	// space measures a folder's volume.
	space func(dir string) node.Space
}

// Main runs one command and returns the exit code.
func Main(ctx context.Context, args []string) int {
	return container{httpPort: node.HTTPPort, stdout: os.Stdout, stderr: os.Stderr, space: measure}.main(ctx, args)
}

func (c container) main(ctx context.Context, args []string) int {
	var err error
	switch {
	case len(args) == 1 && args[0] == Launch:
		stopping, release := signal.NotifyContext(ctx, syscall.SIGTERM)
		defer release()
		err = c.launch(stopping)
	case len(args) == 1 && args[0] == Watch:
		var pebble containers.Pebble
		if pebble, err = containers.Dial(os.Getenv("PEBBLE_SOCKET")); err == nil {
			err = c.watch(ctx, pebble.Notify, Pause)
		}
	case len(args) >= 2 && args[0] == Run:
		err = c.runTool(ctx, args[1], args[2:])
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
	fmt.Fprintln(c.stderr, err)
	return 1
}

func (c container) runTool(ctx context.Context, tool string, args []string) error {
	image, err := need[node.Image](c.root + node.ImageFile)
	if err != nil {
		return err
	}
	cmd := c.command(ctx, image, tool, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, c.stdout, c.stderr
	return cmd.Run()
}

// command prepares one of OpenSearch's programs to run as the node's user.
func (c container) command(ctx context.Context, image node.Image, tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.root+node.Home+"/bin/"+tool, args...)
	cmd.Dir = c.root + node.Home
	// Of two values, the last counts.
	cmd.Env = append(os.Environ(), "HOME="+node.Home)
	for name, value := range image.Environment() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if cmd.SysProcAttr = new(syscall.SysProcAttr); os.Geteuid() != image.Owner.UID {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(image.Owner.UID), Gid: uint32(image.Owner.GID)} //nolint:gosec // Ids fit.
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

var errUnprepared = errors.New("the charm has yet to prepare this container")

// need is load for a record that must be there.
func need[T stored.Format](file string) (T, error) {
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return *new(T), fmt.Errorf("cannot find %s: %w", file, errUnprepared)
	}
	return load[T](file)
}

// store replaces a record atomically.
func store[T stored.Format](file string, value T) error {
	if err := os.WriteFile(file+".new", stored.Encode(value), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
