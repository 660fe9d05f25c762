package cluster

import (
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
)

const (
	// AllocationKey is the setting that a restart turns down, so that the
	// cluster does not rebuild replicas which are about to come back.
	AllocationKey = "cluster.routing.allocation.enable"
	heldValue     = "primaries"
	holdKey       = RecordPrefix + "allocation"

	// MaxHold is how long a node may take to come back before the cluster
	// starts to rebuild its replicas.
	MaxHold = 15 * time.Minute
)

// Hold records that a restart has turned allocation down.
type Hold struct {
	// Turn names the restart. It is empty if there is no hold.
	Turn     string         `json:"turn"`
	Since    time.Time      `json:"since"`
	Previous *setting.Value `json:"previous,omitempty"`
}

// FormatVersion implements stored.Format.
func (Hold) FormatVersion() int { return 1 }

// ReadHold returns the hold that is in place.
func ReadHold(settings api.Settings) (Hold, error) {
	return readRecord[Hold](settings, holdKey)
}

// TakeHold returns the update that turns allocation down for a turn.
func TakeHold(settings api.Settings, turn string, now time.Time) (api.Update, error) {
	hold, err := ReadHold(settings)
	if err != nil || hold.Turn == turn {
		return api.Update{}, err
	}
	if previous, set := settings.Persistent[AllocationKey]; set && hold.Turn == "" {
		hold.Previous = &previous
	}
	hold.Turn, hold.Since = turn, now.UTC()
	change := api.Change{holdKey: recordValue(hold)}
	change.Set(AllocationKey, setting.Text(heldValue))
	return api.Update{Persistent: change}, nil
}

// Release returns the update that puts allocation back to what it was, unless
// somebody has changed it since.
func (h Hold) Release(settings api.Settings) api.Update {
	change := api.Change{holdKey: nil}
	if settings.Persistent[AllocationKey].String() == heldValue {
		change[AllocationKey] = h.Previous
	}
	return api.Update{Persistent: change}
}
