package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/local"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/model"
)

func (s *session) ssh() *cobra.Command {
	var container string
	cmd := s.command("ssh [--container NAME] UNIT [COMMAND...]", "Run a shell command in one of a unit's containers", 1, many, func(ctx context.Context, args []string) error {
		unit, words := args[0], args[1:]
		if len(words) > 0 && words[0] == "--" {
			words = words[1:]
		}
		argv := []string{"sh", "-c", strings.Join(words, " ")}
		if len(words) == 0 {
			argv = []string{"sh", "-i", "+m"}
		}
		command, err := s.machine.Command(ctx, unit, container, argv)
		if err != nil {
			return err
		}
		command.Stdin, command.Stdout, command.Stderr = s.In, s.Out, s.Err
		err = command.Run(ctx)
		if exit, ok := errors.AsType[*pod.ExitError](err); ok {
			return exitError(exit.Code)
		}
		return err
	})
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&container, "container", local.CharmContainer, "the container")
	return cmd
}

func (s *session) resolved() *cobra.Command {
	var noRetry bool
	cmd := s.command("resolved UNIT...", "Run a failed hook again now", 1, many, func(_ context.Context, units []string) error {
		var errs []error
		for _, unit := range units {
			errs = append(errs, s.model.Resolve(unit, !noRetry))
		}
		return errors.Join(errs...)
	})
	cmd.Aliases = []string{"resolve"}
	cmd.Flags().BoolVar(&noRetry, "no-retry", false, "skip the hook instead")
	return cmd
}

func (s *session) deletePod() *cobra.Command {
	var force bool
	cmd := s.command("delete-pod UNIT...", "Delete pods together, and wait until they have gone", 1, many, func(ctx context.Context, units []string) error {
		return s.machine.DeletePods(ctx, units, force)
	})
	cmd.Flags().BoolVar(&force, "force", false, "kill at once, with no stop hook, as when a node is lost")
	return cmd
}

func workloadFlag(cmd *cobra.Command, container *string) *cobra.Command {
	cmd.Flags().StringVar(container, "container", "", "the container, if the charm has several")
	return cmd
}

func (s *session) killWorkload() *cobra.Command {
	var container string
	return workloadFlag(s.command("kill-workload UNIT", "Kill a workload container, and wait until it has restarted", 1, 1, func(ctx context.Context, args []string) error {
		return s.machine.KillWorkload(ctx, args[0], container)
	}), &container)
}

func (s *session) containerLog() *cobra.Command {
	var container string
	return workloadFlag(s.command("container-log UNIT", "Print the output of a workload container's Pebble and services", 1, 1, func(_ context.Context, args []string) error {
		return s.machine.ContainerLog(s.Out, args[0], container)
	}), &container)
}

func (s *session) elect() *cobra.Command {
	return s.command("elect UNIT", "Make a unit the leader, once the old leader's hook has ended", 1, 1, func(ctx context.Context, args []string) error {
		if err := s.model.Handover(args[0], model.LeaseGuarantee); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, model.LeaseGuarantee)
		defer cancel()
		err := s.poll(ctx, func() (bool, error) { return s.model.Unit(args[0]).Leader, nil })
		if errors.Is(err, context.DeadlineExceeded) {
			fmt.Fprintln(s.Err, "The old leader's hook is still running, and its lease has run out.")
			return s.model.Elect(args[0])
		}
		return err
	})
}

func (s *session) restartController() *cobra.Command {
	return s.command("restart-controller", "Make every unit's agent connect again, which silences pods from before a refresh", 0, 0, func(context.Context, []string) error {
		s.model.RestartController()
		return nil
	})
}
