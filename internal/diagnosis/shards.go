package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
)

// Unassigned is the shard copies that one cause keeps unassigned.
type Unassigned struct {
	Primary bool
	// Cause and Words are those of api.Explanation.Cause.
	Cause, Words string
	Indices      []string
}

// Shards makes a finding of copies that are unassigned.
func (s Site) Shards(group Unassigned) Finding {
	index := "/" + url.PathEscape(group.Indices[0])
	f := Finding{
		Severity: Warning, Kind: "unassigned-shards", Problem: "health is yellow", MayPass: true,
		Evidence: fmt.Sprintf("a replica is unassigned in %s: %s", cluster.Some(group.Indices), cmp.Or(group.Words, group.Cause)),
		Command:  s.curl("GET", "/_cluster/allocation/explain?pretty", ""),
	}
	if group.Primary {
		f.Severity, f.Problem = Critical, "health is red"
		f.Evidence = fmt.Sprintf("a primary shard is unassigned in %s: %s", cluster.Some(group.Indices), cmp.Or(group.Words, group.Cause))
	}
	why := "the allocator refuses every node"
	switch f.Fix = "see the allocator's explanation"; group.Cause {
	case "same_shard":
		why, f.Fix, f.Command = "no other node can hold a replica", "add a unit, or lower number_of_replicas", s.addUnit()
	case "disk_threshold":
		why, f.Fix, f.Command = "the disks are too full", "add a unit, or delete data", s.addUnit()
	case "filter":
		why, f.Fix = "an allocation filter excludes every node", "change the filter"
		f.Command = s.curl("GET", index+"/_settings/index.routing.*?pretty", "")
	case "awareness":
		why, f.Fix = "allocation awareness leaves no node", "set node.attr.* in settings, or even out the zones"
		f.Command = s.curl("GET", "/_cat/nodeattrs?v", "")
	case "enable":
		why, f.Fix = "allocation is turned down", "wait if a node is restarting, or reset it"
		f.Command = s.curl("PUT", "/_cluster/settings", `{"persistent": {"`+cluster.AllocationKey+`": null}}`)
	case "shards_limit":
		why, f.Fix, f.Command = "every node has its limit of shards", "add a unit, or raise total_shards_per_node", s.addUnit()
	case "max_retry":
		why, f.Fix = "a shard failed too often", "remove the cause, then retry the allocation"
		f.Command = s.curl("POST", "/_cluster/reroute?retry_failed", "")
	case "node_version":
		why, f.Fix, f.Command = "a replica cannot go to an older node", "resume the upgrade", s.run("resume-upgrade")
	case "no_valid_shard_copy":
		why, f.Fix, f.Command = "no node has a copy of a shard", "bring back its node, or restore a backup", s.run("list-backups")
	case "yes", "throttled", "awaiting_info", "allocation_delayed", "replica_after_primary_active", "throttling":
		why, f.Fix = "shards are recovering", "wait"
		f.Command = s.curl("GET", "/_cat/recovery?v&active_only", "")
	}
	f.Problem += ", as " + why
	return f
}

// Undrained is Shards for a primary whose node has left in a scale-down. Its claim is
// gone on Juju 4.0, so that a new unit would get an empty volume.
func (s Site) Undrained(nodes, indices []string, claimIsGone bool) Finding {
	fix, command := "scale back up", s.addUnit()
	if claimIsGone {
		fix, command = "attach its volume", "juju storage"
	}
	return Finding{
		Severity: Critical, Kind: "undrained-node", Problem: "shards left with a node that was not drained",
		Fix: fix + ", or restore or delete the indices", Command: command,
		Evidence: fmt.Sprintf("%s left undrained, and its volume has the only copy of %s", cluster.Some(nodes), cluster.Some(indices)),
	}
}

// Replicas finds the indices with a shard that has one copy.
func (s Site) Replicas(copies []api.Copy, dataNodes int) []Finding {
	replicated := map[string]bool{}
	for _, shard := range copies {
		// The plugins size their own indices.
		if !strings.HasPrefix(shard.Index, ".") || strings.HasPrefix(shard.Index, ".ds-") {
			replicated[shard.Index] = replicated[shard.Index] || !shard.Primary
		}
	}
	maps.DeleteFunc(replicated, func(_ string, has bool) bool { return has })
	if len(replicated) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(replicated))
	f := Finding{
		Severity: Warning, Kind: "no-replica", Problem: "some indices would go with one volume", Fix: "give them a replica",
		Evidence: "no replica in " + cluster.Some(names),
		Command:  s.curl("PUT", "/"+url.PathEscape(names[0])+"/_settings", `{"number_of_replicas": 1}`),
	}
	if dataNodes < 2 {
		f.Severity, f.Fix, f.Command = Info, "add a unit, and give them a replica", s.addUnit()
	}
	return []Finding{f}
}

// ShardLimit finds a cluster that will soon refuse a new index.
func (s Site) ShardLimit(copies, dataNodes int, inForce setting.Map) []Finding {
	const key = "cluster.max_shards_per_node"
	each, err := strconv.Atoi(inForce[key].String())
	limit := each * dataNodes
	if err != nil || limit == 0 || copies*10 < limit*9 {
		return nil
	}
	f := Finding{
		Severity: Warning, Kind: "shard-limit", Problem: "the cluster is near its limit of shards", Fix: "add a unit, or delete indices",
		Evidence: fmt.Sprintf("%d shard copies of %d, by %s", copies, limit, key), Command: s.addUnit(),
	}
	if copies >= limit {
		f.Severity, f.Problem = Critical, "the cluster is at its limit of shards, and refuses new indices"
	}
	return []Finding{f}
}
