package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"syscall"

	"opensearch-charm/internal/testbench/local"
	"opensearch-charm/internal/testbench/local/daemon"
)

// serveVerb makes this program the daemon. Only the client uses it.
const serveVerb = "--serve-model"

var validModelName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// serve runs a model until it is destroyed.
func serve(dir, name string) int {
	ctx, destroy := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer destroy()
	var machine *local.Machine
	err := daemon.Serve(ctx, dir, func() (daemon.Handler, error) {
		var err error
		machine, err = startMachine(ctx, daemon.StateDir(dir), name)
		return func(ctx context.Context, request daemon.Request, streams daemon.Streams) int {
			s := &session{Streams: streams, request: request, machine: machine, model: machine.Model, destroy: destroy}
			return s.execute(ctx)
		}, err
	})
	if machine != nil {
		machine.Stop()
		err = errors.Join(err, local.RemoveAll(daemon.StateDir(dir)))
	}
	if err != nil {
		return 1
	}
	return 0
}

func startMachine(ctx context.Context, dir, name string) (*local.Machine, error) {
	if !validModelName.MatchString(name) {
		return nil, fmt.Errorf("%q is not a valid model name: use lower-case letters, digits and hyphens", name)
	}
	seed := rand.Uint64N(1_000_000) + 1
	if text := os.Getenv("JUJU_LOCAL_SEED"); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			return nil, fmt.Errorf("JUJU_LOCAL_SEED is %q: use a whole number, or unset it", text)
		}
	}
	version := cmp.Or(os.Getenv("JUJU_LOCAL_VERSION"), "3.6")
	if version != "3.6" && version != "4.0" {
		return nil, fmt.Errorf("JUJU_LOCAL_VERSION is %q: use 3.6 or 4.0, or unset it", version)
	}
	// A daemon that was killed has left its files, but no process.
	if err := errors.Join(local.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return nil, fmt.Errorf("cannot prepare the model's folder: %w", err)
	}
	crashes, err := os.Create(filepath.Join(dir, "crash.log"))
	if err != nil {
		return nil, err
	}
	defer crashes.Close()
	if err := debug.SetCrashOutput(crashes, debug.CrashOptions{}); err != nil {
		return nil, err
	}
	machine, err := local.Start(ctx, dir, name, seed)
	if err != nil {
		return nil, errors.Join(err, local.RemoveAll(dir))
	}
	if version == "4.0" {
		machine.Model.UseJuju4()
	}
	return machine, nil
}
