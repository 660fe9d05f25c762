package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const (
	// errorPatience lets Juju retry a failed hook a few times.
	errorPatience = time.Minute
	// A state must last this long to count, since an agent is idle for a moment
	// before it hears of a change.
	localQuiet = 300 * time.Millisecond
	jujuQuiet  = 10 * time.Second
)

// status is what the harness reads of "juju status --format=json".
type status struct {
	Applications map[string]application `json:"applications"`
}

type application struct {
	Scale int             `json:"scale"`
	Life  string          `json:"life"`
	Units map[string]unit `json:"units"`
}

type unit struct {
	Workload state  `json:"workload-status"`
	Agent    state  `json:"juju-status"`
	Leader   bool   `json:"leader"`
	Address  string `json:"address"`
}

type state struct {
	Current string `json:"current"`
	Message string `json:"message"`
	Life    string `json:"life"`
}

func (h *harness) status(ctx context.Context, ts *testscript.TestScript) (status, error) {
	var s status
	output, err := h.output(ctx, ts.MkAbs("."), "juju", "status", "--format=json")
	if err == nil {
		err = json.Unmarshal([]byte(output), &s)
	}
	return s, err
}

// units finds an application's units, one unit, or "<application>/leader".
func (s status) units(target string) map[string]unit {
	app, number, isUnit := strings.Cut(target, "/")
	units := maps.Clone(s.Applications[app].Units)
	maps.DeleteFunc(units, func(name string, u unit) bool {
		return isUnit && name != target && (number != "leader" || !u.Leader)
	})
	return units
}

// check says why a target's units are not all there, idle and accepted.
func (s status) check(target string, accept func(state) bool) error {
	units := s.units(target)
	if app, ok := s.Applications[target]; ok && (app.Life != "" || len(units) != app.Scale) {
		return fmt.Errorf("%s has %d units, and is going to %d", target, len(units), app.Scale)
	}
	for _, name := range slices.Sorted(maps.Keys(units)) {
		if u := units[name]; u.Agent.Current != "idle" || u.Agent.Life != "" || !accept(u.Workload) {
			return fmt.Errorf("%s is %s (%s), and its agent %s", name, u.Workload.Current, u.Workload.Message, u.Agent.Current)
		}
	}
	return nil
}

func (s status) settled() error {
	for _, name := range slices.Sorted(maps.Keys(s.Applications)) {
		if err := s.check(name, func(w state) bool {
			return !slices.Contains([]string{"maintenance", "waiting", "error"}, w.Current)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (s status) reached(target, wanted string, message *regexp.Regexp) error {
	_, isApp := s.Applications[target]
	switch units := s.units(target); {
	case wanted == "gone" && (isApp || len(units) > 0):
		return fmt.Errorf("%s is still there", target)
	case wanted != "gone" && len(units) == 0:
		return fmt.Errorf("no unit matches %s", target)
	}
	return s.check(target, func(w state) bool { return w.Current == wanted && message.MatchString(w.Message) })
}

// failed names a unit that is in error.
func (s status) failed() error {
	for _, app := range s.Applications {
		for name, u := range app.Units {
			if u.Workload.Current == "error" {
				return fmt.Errorf("%s stays in error: %s", name, u.Workload.Message)
			}
		}
	}
	return nil
}

// watch polls the status until check has passed for a while.
func (h *harness) watch(ts *testscript.TestScript, timeout time.Duration, check func(status) error) error {
	quiet := jujuQuiet
	if h.isLocal() {
		quiet = localQuiet
	}
	var passedAt time.Time
	healthyAt := time.Now()
	return h.poll(timeout, func(ctx context.Context) error {
		s, err := h.status(ctx, ts)
		if err == nil {
			err = check(s)
		}
		failure := s.failed()
		if failure == nil {
			healthyAt = time.Now()
		}
		switch {
		case err != nil && time.Since(healthyAt) > errorPatience:
			return hopeless{failure}
		case err != nil:
			passedAt = time.Time{}
			return err
		case passedAt.IsZero():
			passedAt = time.Now()
		case time.Since(passedAt) >= quiet:
			return nil
		}
		return errors.New("the state has not lasted long enough")
	})
}

func (h *harness) settle(ts *testscript.TestScript, args []string, _ io.Writer) error {
	timeout, args, err := h.timeout(args)
	if err != nil || len(args) > 0 {
		return usageError("settle [-timeout D]")
	}
	return h.watch(ts, timeout, status.settled)
}

func (h *harness) await(ts *testscript.TestScript, args []string, _ io.Writer) error {
	timeout, args, err := h.timeout(args)
	if err != nil || len(args) < 2 || len(args) > 3 {
		return usageError("await [-timeout D] APP|UNIT STATUS [MESSAGE-REGEXP]")
	}
	message, err := compile(strings.Join(args[2:], ""))
	if err != nil {
		return err
	}
	return h.watch(ts, timeout, func(s status) error { return s.reached(args[0], args[1], message) })
}

func (h *harness) address(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) != 2 || !strings.Contains(args[1], "/") {
		return usageError("address VAR UNIT")
	}
	return h.setFromUnit(ts, args[0], args[1], func(_ string, u unit) string { return u.Address })
}

func (h *harness) leader(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) != 2 || strings.Contains(args[1], "/") {
		return usageError("leader VAR APP")
	}
	return h.setFromUnit(ts, args[0], args[1]+"/leader", func(name string, _ unit) string { return name })
}

func (h *harness) setFromUnit(ts *testscript.TestScript, variable, target string, value func(string, unit) string) error {
	s, err := h.status(context.Background(), ts)
	if err != nil {
		return err
	}
	for name, u := range s.units(target) {
		ts.Setenv(variable, value(name, u))
		return nil
	}
	return fmt.Errorf("no unit matches %s", target)
}
