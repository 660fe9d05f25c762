package cluster

import (
	"slices"
	"strings"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
)

const (
	// UnitAttribute is a node attribute that holds the node's name. Excluding by
	// it leaves the operator's own exclusions, by name or address, untouched.
	UnitAttribute = "juju_unit"
	// ExclusionKey is the setting that moves shards off leaving nodes.
	ExclusionKey = "cluster.routing.allocation.exclude." + UnitAttribute

	departurePrefix = RecordPrefix + "departure."
)

// Departure is what a leaving node tells those that stay. It goes through the
// cluster because Juju passes on nothing that a dying unit writes.
type Departure struct {
	// Drained says that each of its shards had a started copy on a node that stays.
	Drained bool `json:"drained"`
	// At is when that was seen. It vouches for no volume claim made later.
	At time.Time `json:"at,omitzero"`
}

// FormatVersion implements stored.Format.
func (Departure) FormatVersion() int { return 1 }

// Departures returns the records by node name.
func Departures(settings api.Settings) (map[string]Departure, error) {
	all := map[string]Departure{}
	for key := range settings.Persistent {
		name, ok := strings.CutPrefix(key, departurePrefix)
		if !ok {
			continue
		}
		var err error
		if all[name], err = readRecord[Departure](settings, key); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Depart returns the update that records a node's departure and moves shards off
// it. It excludes every leaving node, so that none hands its shards to another.
func Depart(settings api.Settings, name string, record Departure, leaving []string) api.Update {
	change := api.Change{}
	want(change, settings, departurePrefix+name, recordValue(record))
	want(change, settings, ExclusionKey, new(setting.Text(strings.Join(leaving, ","))))
	return api.Update{Persistent: change}
}

// Draining reports whether some departure is under way, or has yet to be tidied up.
func Draining(settings api.Settings) bool {
	_, excluded := settings.Persistent[ExclusionKey]
	return excluded
}

// Forget returns the update that drops the records of nodes whose volumes are gone.
func Forget(names []string) api.Update {
	change := api.Change{}
	for _, name := range names {
		change[departurePrefix+name] = nil
	}
	return api.Update{Persistent: change}
}

// AfterDepartures returns the update that tidies up once no node is leaving. The
// record of a drained node stays until the node comes back, as the proof that
// its volume is spare. That of any other stays while the cluster is red.
func AfterDepartures(settings api.Settings, staying []string, red bool) (api.Update, error) {
	departures, err := Departures(settings)
	change := api.Change{}
	for name, departure := range departures {
		if slices.Contains(staying, name) || !departure.Drained && !red {
			change[departurePrefix+name] = nil
		}
	}
	want(change, settings, ExclusionKey, nil)
	return api.Update{Persistent: change}, err
}
