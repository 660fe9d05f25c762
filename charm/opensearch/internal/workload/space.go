package workload

import (
	"strings"

	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// Full returns the volumes that the watcher has found full.
func (v *Volume) Full() (node.FullVolumes, error) {
	if !v.Node.exists(node.FullFile) {
		return nil, nil
	}
	return readRecord[node.FullVolumes](v.container, node.FullFile)
}

// outOfSpace returns the status for what the node or Pebble says of a full volume, or nil.
func outOfSpace(words string) error {
	if !strings.Contains(strings.ToLower(words), "no space left on device") {
		return nil
	}
	return juju.Blocked("a volume is full: make its claim larger, or free some space: %s", words).Urgent()
}
