package cluster

import "opensearch-charm/internal/api"

const successionKey = RecordPrefix + "main"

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
