package diagnosis

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

// Blocks finds what the cluster refuses to write.
func (s Site) Blocks(blocks api.Blocks) (findings []Finding) {
	if len(blocks.Flooded) > 0 {
		findings = append(findings, Finding{
			Severity: Critical, Kind: "write-block", Problem: "writes are refused, as a disk is past the flood stage",
			Fix: "add a unit, or raise data_volume_size, or delete data", Command: s.curl("GET", "/_cat/allocation?v", ""),
			Evidence: "read-only until there is room: " + cluster.Some(blocks.Flooded),
		})
	}
	for _, key := range blocks.Cluster {
		f := Finding{
			Severity: Critical, Kind: "write-block", Problem: "writes are refused", Fix: "reset " + key + " by API", Evidence: key + " is true",
			Command: s.curl("PUT", "/_cluster/settings", fmt.Sprintf(`{"persistent": {%[1]q: null}, "transient": {%[1]q: null}}`, key)),
		}
		if key == api.CreateIndexBlock {
			f.Severity, f.Problem = Warning, "new indices are refused"
			f.Fix = "free some disk, or reset " + key
		}
		findings = append(findings, f)
	}
	return findings
}

// Watermarks finds the nodes whose data volume is past one, and names the highest.
func (s Site) Watermarks(nodes []api.NodeStats, inForce setting.Map) (findings []Finding) {
	for _, node := range nodes {
		disk := node.FS.Total
		for _, mark := range []struct {
			name, effect string
			severity     Severity
		}{
			{"flood_stage", "its indices become read-only", Critical},
			{"high", "shards are moved off it", Warning},
			{"low", "it gets no new replicas", Warning},
		} {
			value := inForce["cluster.routing.allocation.disk.watermark."+mark.name].String()
			if disk.Size > 0 && past(value, disk.Size, disk.Available) {
				findings = append(findings, Finding{
					Severity: mark.severity, Kind: "disk-watermark", Fix: "add a unit, or raise data_volume_size, or delete data", Command: s.addUnit(),
					Problem:  fmt.Sprintf("%s is past the %s watermark, so %s", node.Name, mark.name, mark.effect),
					Evidence: fmt.Sprintf("%s; the watermark is %s", free(disk.Size, disk.Available), value),
				})
				break
			}
		}
	}
	return findings
}

// past reads a watermark, which is the share in use or the bytes that stay free.
func past(mark string, size, available int64) bool {
	digits, percent := strings.CutSuffix(mark, "%")
	if share, err := strconv.ParseFloat(digits, 64); err == nil {
		if percent {
			share /= 100
		}
		return float64(size-available) >= share*float64(size)
	}
	bytes, err := units.RAMInBytes(mark)
	return err == nil && available < bytes
}

func free(size, available int64) string {
	return units.BytesSize(float64(available)) + " free of " + units.BytesSize(float64(size))
}

// Volumes makes a finding of each of a unit's volumes that is full.
func (s Site) Volumes(unit juju.Unit, full node.FullVolumes) (findings []Finding) {
	for _, volume := range full {
		findings = append(findings, Finding{
			Severity: Critical, Kind: "full-volume", Problem: fmt.Sprintf("%s is full on %s", volume.Path, unit), Fix: "grow its claim, or free some space",
			Evidence: free(volume.Size, volume.Available), Command: fmt.Sprintf("juju ssh --container opensearch %s du -hd2 %s", unit, volume.Path),
		})
	}
	return findings
}
