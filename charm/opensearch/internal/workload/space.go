package workload

import (
	"context"
	"fmt"
	"strings"

	"opensearch-charm/containers"
	"opensearch-charm/internal/diagnosis"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// Space measures the data and the logs volume, which Pebble cannot.
func (v *Volume) Space(ctx context.Context) ([]diagnosis.Space, error) {
	volumes := []diagnosis.Space{{Path: node.Volume}, {Path: node.LogsDir}}
	for i := range volumes {
		out, err := v.container.Exec(ctx, containers.Command{Args: []string{"stat", "--file-system", "--format=%S %b %a", volumes[i].Path}})
		if err != nil {
			return nil, err
		}
		var size, blocks, available int64
		if _, err := fmt.Sscan(string(out), &size, &blocks, &available); err != nil {
			return nil, fmt.Errorf("cannot measure %s: %w", volumes[i].Path, err)
		}
		volumes[i].Size, volumes[i].Available = size*blocks, size*available
	}
	return volumes, nil
}

// outOfSpace returns the status for what the node or Pebble says of a full volume, or nil.
func outOfSpace(words string) error {
	if !strings.Contains(strings.ToLower(words), "no space left on device") {
		return nil
	}
	return juju.Blocked("a volume is full: make its claim larger, or free some space: %s", words).Urgent()
}
