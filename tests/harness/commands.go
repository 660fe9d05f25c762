package harness

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// usageError is a mistake in a script, which "!" does not excuse.
type usageError string

func (e usageError) Error() string { return "usage: " + string(e) }

func (h *harness) commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]Command{
		"juju":       func(ts *testscript.TestScript, args []string, _ io.Writer) error { return ts.Exec(h.juju, args...) },
		"eventually": h.eventually,
		"action":     h.action,
		"settle":     h.settle,
		"await":      h.await,
		"address":    h.address,
		"leader":     h.leader,
		"capture":    capture,
		"json":       checkJSON,
		"pack":       pack,
	}
	maps.Copy(all, h.Commands)
	adapted := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range all {
		prints := h.Commands[name] != nil || name == "eventually" || name == "action"
		adapted[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			stdout := io.Discard
			// Asking for the stream replaces the last output, which the others leave alone.
			if prints {
				stdout = ts.Stdout()
			}
			err := command(ts, args, stdout)
			_, misused := errors.AsType[usageError](err)
			_, unheard := errors.AsType[notRunError](err)
			switch {
			case err == nil && negated:
				ts.Fatalf("unexpected command success")
			case err != nil && (!negated || misused || unheard):
				ts.Fatalf("%v", err)
			case err != nil && prints:
				fmt.Fprintln(ts.Stderr(), err)
			}
		}
	}
	return adapted
}

func capture(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) < 1 || len(args) > 2 {
		return usageError("capture VAR [JSON-PATH]")
	}
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) == 2 {
		var err error
		if value, err = valueAt(value, args[1]); err != nil {
			return err
		}
	}
	ts.Setenv(args[0], value)
	return nil
}

func checkJSON(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) != 2 {
		return usageError("json JSON-PATH REGEXP")
	}
	pattern, err := compile("(?s)^(?:" + args[1] + ")$")
	if err != nil {
		return err
	}
	value, err := valueAt(ts.ReadFile("stdout"), args[0])
	if err == nil && !pattern.MatchString(value) {
		err = fmt.Errorf("%s is %q, which does not match %#q", args[0], value, args[1])
	}
	return err
}

func pack(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) != 1 {
		return usageError("pack NAME")
	}
	archive, err := PackCharm(args[0])
	if err != nil {
		return err
	}
	return os.WriteFile(ts.MkAbs(args[0]+".charm"), archive, 0o644)
}

func compile(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, usageError(err.Error())
	}
	return compiled, nil
}
