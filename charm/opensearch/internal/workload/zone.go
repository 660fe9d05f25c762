package workload

import (
	"cmp"

	"opensearch-charm/internal/cluster"
)

// stageZone chooses the node's zone, once its inputs are staged. What this container's
// files had before still holds, since a pod does not move.
func (f *Files) stageZone() {
	f.Staged.Zone = cmp.Or(f.Peers.Own.Place.Zone, f.Staged.Zone)
	if _, theirs := f.Staged.Inputs.Settings[cluster.ZoneKey]; theirs {
		f.Staged.Zone = ""
	} else if f.Peers.Shared.Accepted.Aware() {
		f.Staged.Zone = cmp.Or(f.Staged.Zone, cluster.UnknownZone)
	}
}
