package backup

import (
	"strings"

	"opensearch-charm/plugins"
)

// rates are options of the plugin, and settings of every type of repository.
var rates = []plugins.Option{
	rateOption("max_snapshot_bytes_per_sec", "How fast each node may back up. 0 is no limit."),
	rateOption("max_restore_bytes_per_sec", "How fast each node may restore. 0 is no limit."),
}

func rateOption(name, description string) plugins.Option {
	return plugins.Option{
		Name: name, Description: description, Type: plugins.StringOption,
		Constraints: map[string]plugins.Value{"byte_size": *plugins.Text("0..1pb")},
	}
}

func setRates(settings map[string]string, in plugins.Input) {
	for _, rate := range rates {
		if value := option(in, rate.Name); value != "" {
			settings[rate.Name] = strings.ToLower(strings.Join(strings.Fields(value), ""))
		}
	}
}

// keepRates takes the rates as they are registered. New ones wait for a running
// backup, which an action must still be able to list and abort.
func (r *repository) keepRates() {
	for _, rate := range rates {
		delete(r.store.Settings, rate.Name)
		if value, ok := r.registered[r.main].Settings[rate.Name]; ok {
			r.store.Settings[rate.Name] = value
		}
	}
}
