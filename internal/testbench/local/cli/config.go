package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/model"
)

type configView struct {
	Application       string                   `json:"application"`
	ApplicationConfig map[string]model.Setting `json:"application-config"`
	Charm             string                   `json:"charm"`
	Settings          map[string]model.Setting `json:"settings"`
}

func (s *session) config() *cobra.Command {
	var f format
	var file string
	var reset []string
	cmd := s.command("config APPLICATION [KEY | KEY=VALUE | KEY=@FILE...]", "Show or change an application's options", 1, many, func(_ context.Context, args []string) error {
		app, rest := args[0], args[1:]
		if file == "" && len(reset) == 0 && (len(rest) == 0 || len(rest) == 1 && !strings.Contains(rest[0], "=")) {
			return s.showConfig(&f, app, strings.Join(rest, ""))
		}
		values, err := s.settings(app, file, rest)
		if err != nil {
			return err
		}
		return s.model.SetConfig(app, values, reset...)
	})
	cmd.Flags().StringVar(&file, "file", "", "a YAML file with options under the application's name")
	cmd.Flags().StringSliceVar(&reset, "reset", nil, "options to return to their defaults")
	return f.addTo(cmd, formatYAML)
}

func (s *session) showConfig(f *format, app, key string) error {
	settings, err := s.model.Config(app)
	if err != nil {
		return err
	}
	info := findApp(s.model.Snapshot(), app)
	trust := model.Setting{Default: false, Description: "Access to the cluster", Source: "default", Type: "bool", Value: info.Trusted}
	if info.Trusted {
		trust.Source = "user"
	}
	if key == "" {
		return f.write(s.Out, configView{app, map[string]model.Setting{"trust": trust}, info.Charm, settings})
	}
	settings["trust"] = trust
	setting, ok := settings[key]
	switch {
	case !ok:
		return fmt.Errorf("key %q not found in %q: it has %s", key, app, strings.Join(slices.Sorted(maps.Keys(settings)), ", "))
	case setting.Value != nil:
		_, err = fmt.Fprintln(s.Out, setting.Value)
	}
	return err
}
