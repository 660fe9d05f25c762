package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/model"
)

const (
	pollInterval = 50 * time.Millisecond
	// quietPeriod gives a notice that a hook has just posted the time to arrive.
	quietPeriod = 250 * time.Millisecond
)

// poll asks done whenever the model changes, and at short intervals.
func (s *session) poll(ctx context.Context, done func() (bool, error)) error {
	for {
		changed := s.model.Changed()
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *session) wait() *cobra.Command {
	var timeout time.Duration
	cmd := s.command("wait", "Wait until no hook is owed and no unit is in maintenance or waiting", 0, 0, func(ctx context.Context, _ []string) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		var reasons []string
		lastBusy := time.Now()
		err := s.poll(ctx, func() (bool, error) {
			var err error
			if reasons, err = s.unsettled(); len(reasons) > 0 {
				lastBusy = time.Now()
			}
			return time.Since(lastBusy) >= quietPeriod, err
		})
		switch {
		case !errors.Is(err, context.DeadlineExceeded):
			return err
		case len(reasons) == 0:
			return nil
		}
		return fmt.Errorf("the model did not settle within %s: %s", timeout, strings.Join(reasons, "; "))
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "how long to wait")
	return cmd
}

// unsettled lists what is still under way. It fails on what waiting cannot mend.
func (s *session) unsettled() ([]string, error) {
	var reasons []string
	snapshot := s.model.Snapshot()
	for _, app := range snapshot.Applications {
		if app.Dying {
			reasons = append(reasons, app.Name+" is being removed")
		}
		for _, u := range app.Units {
			reason, err := s.unsettledUnit(u)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", u.Name, err)
			}
			if reason != "" {
				reasons = append(reasons, u.Name+" is "+reason)
			}
		}
	}
	return reasons, nil
}

func (s *session) unsettledUnit(u model.UnitInfo) (string, error) {
	up, problem := s.machine.PodState(u.Name)
	switch state := u.Workload.State; {
	case problem != nil:
		return "", problem
	case state == "error" && !u.Busy && s.model.ModelConfig()["automatically-retry-hooks"] == "false":
		return "", fmt.Errorf("%s; debug-log shows why, and resolved runs it again", u.Workload.Message)
	case state == "error" || state == "maintenance" || state == "waiting":
		return fmt.Sprintf("in status %s (%s)", state, u.Workload.Message), nil
	case u.Busy:
		return cmp.Or(u.Agent.Message, "owed a hook"), nil
	case !up:
		return "starting its containers", nil
	}
	return "", nil
}
