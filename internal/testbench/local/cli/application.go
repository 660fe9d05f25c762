package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/model"
)

func (s *session) deploy() *cobra.Command {
	var opts model.DeployOptions
	var config, resources, constraints []string
	cmd := s.command("deploy ./CHARM [APPLICATION]", "Deploy a packed charm or a charm's folder", 1, 2, func(ctx context.Context, args []string) error {
		if !filepath.IsAbs(args[0]) && !strings.HasPrefix(args[0], ".") {
			return fmt.Errorf("cannot deploy %q: Juju takes that for a name on Charmhub; give a path, such as ./%s", args[0], args[0])
		}
		if opts.Units < 1 {
			return errors.New("--num-units must be a positive integer")
		}
		charm, err := s.machine.AddCharm(s.path(args[0]))
		if err != nil {
			return err
		}
		name := cmp.Or(strings.Join(args[1:], ""), charm.Name)
		if opts.Config, err = s.deploySettings(name, config); err != nil {
			return err
		}
		if opts.Memory, err = parseMemory(constraints); err != nil {
			return err
		}
		attached, err := s.resources(resources)
		if err != nil {
			return err
		}
		if err := s.machine.Deploy(ctx, name, charm, attached, opts); err != nil {
			return err
		}
		fmt.Fprintf(s.Err, "Deployed %q from local charm %q, revision 0\n", name, charm.Name)
		return nil
	})
	cmd.Flags().IntVarP(&opts.Units, "num-units", "n", 1, "the number of units")
	cmd.Flags().StringArrayVar(&config, "config", nil, "KEY=VALUE, KEY=@FILE or a YAML file")
	cmd.Flags().StringArrayVar(&resources, "resource", nil, "NAME=FILE, or NAME=IMAGE for a container")
	cmd.Flags().StringArrayVar(&constraints, "constraints", nil, "such as mem=4G")
	cmd.Flags().StringSliceVar(&opts.AttachStorage, "attach-storage", nil, "imported storage for the unit, such as data/3")
	cmd.Flags().BoolVar(&opts.Trust, "trust", false, "give the charm access to the cluster")
	return cmd
}

// deploySettings reads --config, which takes both pairs and one file.
func (s *session) deploySettings(app string, config []string) (map[string]string, error) {
	var file string
	var pairs []string
	for _, arg := range config {
		switch {
		case strings.Contains(arg, "="):
			pairs = append(pairs, arg)
		case file != "":
			return nil, errors.New("only a single config YAML file can be specified")
		default:
			file = arg
		}
	}
	return s.settings(app, file, pairs)
}

func (s *session) refresh() *cobra.Command {
	var path string
	var resources []string
	cmd := s.command("refresh APPLICATION", "Change the charm or resources, pod by pod", 1, 1, func(ctx context.Context, args []string) error {
		if path == "" && len(resources) == 0 {
			return errors.New("nothing to refresh: give --path or --resource")
		}
		attached, err := s.resources(resources)
		if err != nil {
			return err
		}
		var charm *model.Charm
		if path != "" {
			if charm, err = s.machine.AddCharm(s.path(path)); err != nil {
				return err
			}
		}
		return s.machine.Refresh(ctx, args[0], charm, attached)
	})
	cmd.Flags().StringVar(&path, "path", "", "the new charm")
	cmd.Flags().StringArrayVar(&resources, "resource", nil, "NAME=FILE, or NAME=IMAGE for a container")
	return cmd
}

func (s *session) attachResource() *cobra.Command {
	return s.command("attach-resource APPLICATION NAME=FILE|IMAGE", "Change a resource, pod by pod", 2, 2, func(ctx context.Context, args []string) error {
		attached, err := s.resources(args[1:])
		if err != nil {
			return err
		}
		return s.machine.Refresh(ctx, args[0], nil, attached)
	})
}

func (s *session) trust() *cobra.Command {
	var scope string
	var remove bool
	cmd := s.command("trust APPLICATION --scope=cluster", "Give an application access to the cluster", 1, 1, func(ctx context.Context, args []string) error {
		if scope != "cluster" && !remove {
			return errors.New("trust gives full access to the cluster: confirm that with --scope=cluster")
		}
		return s.machine.Trust(ctx, args[0], !remove)
	})
	cmd.Flags().StringVar(&scope, "scope", "", `must be "cluster"`)
	cmd.Flags().BoolVar(&remove, "remove", false, "take the access away")
	return cmd
}

func (s *session) scaleApplication() *cobra.Command {
	return s.command("scale-application APPLICATION UNITS", "Set the number of units", 2, 2, func(_ context.Context, args []string) error {
		units, err := strconv.Atoi(args[1])
		if err != nil {
			return fmt.Errorf("invalid scale %q: give a whole number", args[1])
		}
		if err := s.model.Scale(args[0], units); err != nil {
			return err
		}
		fmt.Fprintf(s.Err, "%s scaled to %d units\n", args[0], units)
		return nil
	})
}

func (s *session) addUnit() *cobra.Command {
	var units int
	var storage []string
	cmd := s.command("add-unit APPLICATION", "Add units", 1, 1, func(_ context.Context, args []string) error {
		return s.machine.AddUnits(args[0], units, storage)
	})
	cmd.Flags().IntVarP(&units, "num-units", "n", 1, "the number of units")
	cmd.Flags().StringSliceVar(&storage, "attach-storage", nil, "imported storage for the unit, such as data/3")
	return cmd
}

func (s *session) removeApplication() *cobra.Command {
	var destroyStorage, noPrompt bool
	cmd := s.command("remove-application APPLICATION...", "Remove applications, with their units and relations", 1, many, func(_ context.Context, apps []string) error {
		for _, app := range apps {
			if _, err := s.model.Charm(app); err != nil {
				return err
			}
		}
		if !noPrompt {
			if err := s.confirm("This will remove " + strings.Join(apps, ", ") + "."); err != nil {
				return err
			}
		}
		for _, app := range apps {
			if err := s.machine.RemoveApplication(app, destroyStorage); err != nil {
				return err
			}
			fmt.Fprintln(s.Err, "will remove application", app)
		}
		return nil
	})
	cmd.Flags().BoolVar(&destroyStorage, "destroy-storage", false, "delete the units' volumes too")
	cmd.Flags().BoolVar(&noPrompt, "no-prompt", false, "do not ask for confirmation")
	return cmd
}

func (s *session) integrate() *cobra.Command {
	cmd := s.command("integrate APPLICATION[:ENDPOINT] APPLICATION[:ENDPOINT]", "Relate two applications", 2, 2, func(_ context.Context, args []string) error {
		_, err := s.model.Integrate(args[0], args[1])
		return err
	})
	cmd.Aliases = []string{"relate"}
	return cmd
}

func (s *session) removeRelation() *cobra.Command {
	return s.command("remove-relation APPLICATION[:ENDPOINT] APPLICATION[:ENDPOINT]", "Remove a relation", 2, 2, func(_ context.Context, args []string) error {
		return s.model.RemoveRelation(args[0], args[1])
	})
}
