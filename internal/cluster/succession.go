package cluster

import (
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
)

const (
	successionKey = RecordPrefix + "main"
	decisionsKey  = RecordPrefix + "orders"
)

// Succession records that a failover has taken over. A main that was cut off
// meanwhile learns from it that it no longer decides.
type Succession struct {
	Deployment string `json:"deployment"`
	App        string `json:"app"`
	Term       int    `json:"term"`
}

// FormatVersion implements stored.Format.
func (Succession) FormatVersion() int { return 1 }

// ReadSuccession returns the last takeover, or the zero value.
func ReadSuccession(settings api.Settings) (Succession, error) {
	return readRecord[Succession](settings, successionKey)
}

// Record returns the update that records the takeover.
func (s Succession) Record(settings api.Settings) api.Update {
	change := api.Change{}
	want(change, settings, successionKey, recordValue(s))
	return api.Update{Persistent: change}
}

// NoteDecisions returns the update that records a digest of the main's decisions, for an
// application that no longer hears them. An empty digest drops the record.
func NoteDecisions(settings api.Settings, digest string) api.Update {
	var value *setting.Value
	if digest != "" {
		value = new(setting.Text(digest))
	}
	change := api.Change{}
	want(change, settings, decisionsKey, value)
	return api.Update{Persistent: change}
}

// MissedDecisions reports whether the main has recorded other decisions than these.
func MissedDecisions(settings api.Settings, digest string) bool {
	noted, found := settings.Persistent[decisionsKey]
	return found && noted.String() != digest
}
