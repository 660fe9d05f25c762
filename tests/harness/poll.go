package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const (
	firstPause = 100 * time.Millisecond
	lastPause  = time.Second
)

// hopeless ends a poll before its timeout.
type hopeless struct{ error }

// timeout takes a leading "-timeout D" off the arguments.
func (h *harness) timeout(args []string) (time.Duration, []string, error) {
	if len(args) < 2 || args[0] != "-timeout" {
		return cmp.Or(h.Timeout, defaultTimeout), args, nil
	}
	timeout, err := time.ParseDuration(args[1])
	if err != nil {
		return 0, nil, usageError("-timeout takes a duration such as 30s")
	}
	return timeout, args[2:], nil
}

// poll repeats try until it returns nil, and otherwise reports its last reason.
func (h *harness) poll(timeout time.Duration, try func(context.Context) error) error {
	if !h.deadline.IsZero() {
		timeout = min(timeout, max(time.Until(h.deadline), time.Second))
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var reason error
	for pause := firstPause; ; pause = min(pause+pause/5, lastPause) {
		err := try(ctx)
		if _, final := errors.AsType[hopeless](err); err == nil || final {
			return err
		}
		// A try that the timeout cut short says less than the one before.
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("gave up after %s: %w", timeout, reason)
		}
	}
}

func (h *harness) eventually(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	timeout, args, err := h.timeout(args)
	if err != nil {
		return err
	}
	wanted := len(args) == 0 || args[0] != "!"
	if !wanted {
		args = args[1:]
	}
	if len(args) < 2 {
		return usageError("eventually [-timeout D] [!] REGEXP COMMAND ARG...")
	}
	pattern, err := compile("(?m)" + args[0])
	if err != nil {
		return err
	}
	var last string
	err = h.poll(timeout, func(ctx context.Context) error {
		output, err := h.try(ctx, ts, args[1], args[2:])
		if ctx.Err() == nil {
			last = output
		}
		switch {
		case err != nil || pattern.MatchString(output) == wanted:
			return err
		case wanted:
			return fmt.Errorf("no match for %#q", args[0])
		}
		return fmt.Errorf("still a match for %#q", args[0])
	})
	fmt.Fprint(stdout, last)
	return err
}

func (h *harness) try(ctx context.Context, ts *testscript.TestScript, name string, args []string) (string, error) {
	command := h.Commands[name]
	if name == "action" {
		command = h.action
	}
	if command == nil {
		return h.output(ctx, ts.MkAbs("."), name, args...)
	}
	var output strings.Builder
	err := command(ts, args, &output)
	return output.String(), err
}
