// Package cluster holds the rules for changing a running cluster: its settings,
// the restart of a node, and the departure of one.
package cluster

import (
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// RecordPrefix starts the persistent settings in which the charm notes what it
// has done to the cluster. A note goes into the same update as the change that
// it describes, so no hook can die between the two.
const RecordPrefix = "cluster.metadata.juju."

func readRecord[T stored.Format](settings api.Settings, key string) (T, error) {
	record, err := stored.Decode[T]([]byte(settings.Persistent[key].String()))
	if err != nil {
		return record, juju.Blocked("cannot read cluster setting %s: %v", key, err)
	}
	return record, nil
}

func recordValue[T stored.Format](record T) *setting.Value {
	return new(setting.Text(string(stored.Encode(record))))
}

// want adds a persistent value, or with nil its deletion, unless it is in place.
func want(change api.Change, current api.Settings, key string, value *setting.Value) {
	have, present := current.Persistent[key]
	if value == nil && present || value != nil && (!present || !have.Equal(*value)) {
		change[key] = value
	}
}
