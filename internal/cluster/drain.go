package cluster

import (
	"slices"

	"opensearch-charm/internal/api"
)

// Drain is how far a leaving node has got.
type Drain struct {
	// Copies counts the shard copies on the node.
	Copies int
	// Sole lists those of them with no started copy on a node that stays.
	Sole []api.Copy
	// Wait says why the node must stay for another reason than Sole, or is "".
	Wait string
	// Doubt says that some shard has no primary. The node's volume could hold a
	// stale copy of it, which the cluster does not list and which is better
	// than none.
	Doubt bool
}

// Done reports whether the node may stop.
func (d Drain) Done() bool {
	return d.Wait == "" && len(d.Sole) == 0
}

// Indices names the indices that Sole belongs to.
func (d Drain) Indices() []string {
	var names []string
	for _, shard := range d.Sole {
		names = append(names, shard.Index)
	}
	return slices.Compact(names)
}

// shardID is equal for the copies of one shard.
type shardID struct {
	index  string
	number int
}

// JudgeDrain looks at the shards of a leaving node.
func JudgeDrain(name string, roster Roster, copies []api.Copy) Drain {
	drain := Drain{Doubt: len(RedIndices(copies)) > 0}
	switch {
	case slices.Contains(roster.Suspended, name):
		drain.Wait = name + " is suspended, so its shards cannot be moved"
	case !roster.Members.Has(name):
		// The cluster lists no shards for a node that is down, whatever it holds.
		drain.Wait = name + " is not in the cluster, so its shards cannot be moved"
	default:
		drain.Wait = roster.Absence()
	}

	stays := func(id string) bool { return slices.Contains(roster.Staying, roster.Members.Nodes[id]) }
	// A search replica stands in only for another of its kind.
	safe, searchable, moving := map[shardID]bool{}, map[shardID]bool{}, false
	for _, shard := range copies {
		if stays(shard.Node) && (shard.State == api.Started || shard.State == api.Relocating && stays(shard.Target)) {
			id := shardID{shard.Index, shard.Shard}
			safe[id], searchable[id] = safe[id] || !shard.SearchOnly, true
		}
		moving = moving || shard.State == api.Relocating || shard.State == api.Initializing
	}
	for _, shard := range copies {
		if roster.Members.Nodes[shard.Node] != name && roster.Members.Nodes[shard.Target] != name {
			continue
		}
		drain.Copies++
		if id := (shardID{shard.Index, shard.Shard}); !safe[id] && (!shard.SearchOnly || !searchable[id]) {
			drain.Sole = append(drain.Sole, shard)
		}
	}
	if drain.Wait == "" && slices.ContainsFunc(copies, func(shard api.Copy) bool { return shard.Primary && shard.Sought() }) {
		drain.Wait = "a node that is back is opening its shards"
	}
	// While anything moves, a spare copy may be waiting its turn. Once nothing
	// does, those that are left have nowhere to go.
	if drain.Wait == "" && len(drain.Sole) == 0 && drain.Copies > 0 && moving {
		drain.Wait = "replicas are moving to the nodes that stay"
	}
	return drain
}
