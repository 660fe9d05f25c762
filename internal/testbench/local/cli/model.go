package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func (s *session) addModel() *cobra.Command {
	cmd := s.command(addModelVerb+" NAME", "Start an empty model", 1, 1, func(_ context.Context, args []string) error {
		// The client has started the daemon, but another may have been faster.
		if err := s.checkModelName(args[0]); err != nil {
			return err
		}
		fmt.Fprintf(s.Err, "Added '%s' model\n", args[0])
		return nil
	})
	cmd.Flags().Bool("no-switch", false, "no effect: JUJU_LOCAL_DIR selects the model")
	return cmd
}

func (s *session) destroyModel() *cobra.Command {
	var noPrompt, force bool
	cmd := s.command(destroyModelVerb+" [NAME]", "Remove every application, end the model, and delete its data", 0, 1, func(ctx context.Context, args []string) error {
		if err := s.checkModelName(strings.Join(args, "")); err != nil {
			return err
		}
		if !noPrompt {
			if err := s.confirm(fmt.Sprintf("This will destroy model %q and all its storage.", s.model.Name())); err != nil {
				return err
			}
		}
		if !force {
			if err := s.emptyModel(ctx); err != nil {
				return err
			}
		}
		s.machine.Stop()
		s.destroy()
		fmt.Fprintln(s.Err, "Model destroyed.")
		return nil
	})
	cmd.Flags().BoolVar(&noPrompt, "no-prompt", false, "do not ask for confirmation")
	cmd.Flags().BoolVar(&force, "force", false, "kill the pods, and run no hook")
	cmd.Flags().Bool("destroy-storage", false, "no effect: it is always so")
	cmd.Flags().Bool("no-wait", false, "no effect: --force does not wait")
	return cmd
}

// emptyModel returns once every unit has run its last hook. As on Juju, a hook that
// keeps failing or never ends holds it up for good.
func (s *session) emptyModel(ctx context.Context) error {
	s.model.Destroy()
	fmt.Fprintln(s.Err, "Waiting for the units to run their last hooks, which --force skips")
	return s.poll(ctx, func() (bool, error) { return len(s.model.Snapshot().Applications) == 0, nil })
}

func (s *session) modelConfig() *cobra.Command {
	var f format
	return f.addTo(s.command("model-config [KEY | KEY=VALUE...]", "Show or change the model's settings", 0, many, func(_ context.Context, args []string) error {
		settings := s.model.ModelConfig()
		keys := slices.Sorted(maps.Keys(settings))
		switch {
		case len(args) == 0 && f.name == formatTabular:
			rows := [][]string{{"Attribute", "From", "Value"}}
			for _, key := range keys {
				rows = append(rows, []string{key, "model", settings[key]})
			}
			return writeTable(s.Out, rows)
		case len(args) == 0:
			all := map[string]map[string]string{}
			for key, value := range settings {
				all[key] = map[string]string{"Source": "model", "Value": value}
			}
			return f.write(s.Out, all)
		case len(args) == 1 && !strings.Contains(args[0], "="):
			if !slices.Contains(keys, args[0]) {
				return fmt.Errorf("%q is not a setting of the model: it has %s", args[0], strings.Join(keys, " and "))
			}
			_, err := fmt.Fprintln(s.Out, settings[args[0]])
			return err
		}
		values, err := keyValues(args)
		if err != nil {
			return err
		}
		return s.model.SetModelConfig(values)
	}), formatTabular)
}
