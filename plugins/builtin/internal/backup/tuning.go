package backup

import (
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// rates are options of the plugin, and settings of every type of repository. They
// have no constraint, whose breach would pause all the plugin's calls.
var rates = []plugins.Option{
	{Name: "max_snapshot_bytes_per_sec", Type: plugins.StringOption, Description: "How fast each node may back up, such as 20mb. 0 is no limit."},
	{Name: "max_restore_bytes_per_sec", Type: plugins.StringOption, Description: "How fast each node may restore, below indices.recovery.max_bytes_per_sec."},
}

var rateSyntax = regexp.MustCompile(`^(0|\d{1,15}b|\d{1,9}[kmg]b?)$`)

// tunable is a Driver that adds options to the plugin.
type tunable interface {
	options() []plugins.Option
	// mistakes needs no relation. While there are any, Store.Tuning may hold anything.
	mistakes(in plugins.Input) []string
}

// option returns an option of the plugin, or "".
func option(in plugins.Input, name string) string {
	if value := in.Option(name); value != nil {
		return strings.TrimSpace(value.String())
	}
	return ""
}

func rateOf(in plugins.Input, name string) string {
	return strings.TrimSuffix(strings.ToLower(strings.Join(strings.Fields(option(in, name)), "")), "/s")
}

// Options returns the plugin's options.
func (all Drivers) Options() []plugins.Option {
	options := slices.Clone(rates)
	for _, driver := range all {
		if t, ok := driver.(tunable); ok {
			options = append(options, t.options()...)
		}
	}
	return options
}

// checkOptions returns all mistakes in one blocked juju.Status.
func (all Drivers) checkOptions(in plugins.Input) error {
	var mistakes []string
	for _, rate := range rates {
		if value := rateOf(in, rate.Name); value != "" && !rateSyntax.MatchString(value) {
			mistakes = append(mistakes, "backup."+rate.Name+" must be a whole number of kb, mb or gb")
		}
	}
	for _, driver := range all {
		if t, ok := driver.(tunable); ok {
			mistakes = append(mistakes, t.mistakes(in)...)
		}
	}
	if len(mistakes) == 0 {
		return nil
	}
	return juju.Blocked("fix the plugins option: %s", strings.Join(mistakes, "; ")).UntilEvent()
}

func (s *Store) addRates(in plugins.Input) {
	for _, rate := range rates {
		s.Tuning = append(s.Tuning, rate.Name)
		if value := rateOf(in, rate.Name); value != "" {
			s.Settings[rate.Name] = value
		}
	}
}

// keepTuning gives settings the values that the options had when a repository was registered.
func (r *repository) keepTuning(settings map[string]string, name string) {
	for _, key := range r.store.Tuning {
		delete(settings, key)
		if value, ok := r.registered[name].Settings[key]; ok {
			settings[key] = value
		}
	}
}
