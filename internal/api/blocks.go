package api

import "slices"

// The numbers by which OpenSearch knows its blocks.
const (
	stateNotRecovered = "1"
	floodStageBlock   = "12"
)

// CreateIndexBlock is the one setting of Blocks.Cluster that leaves documents writable.
const CreateIndexBlock = "cluster.blocks.create_index"

// Blocks leaves out those that an operator or a policy puts on one index.
type Blocks struct {
	// Cluster names the settings that have blocked the whole cluster.
	Cluster []string
	// Flooded names the indices that a full disk has made read-only.
	Flooded []string
}

// RefuseWrites reports whether some document cannot be written.
func (b Blocks) RefuseWrites() bool {
	return len(b.Flooded) > 0 || slices.ContainsFunc(b.Cluster, func(key string) bool { return key != CreateIndexBlock })
}

func readBlocks(global map[string]struct{}, indices map[string]map[string]struct{}) (blocks Blocks) {
	for id, key := range map[string]string{"6": "cluster.blocks.read_only", "13": "cluster.blocks.read_only_allow_delete", "10": CreateIndexBlock} {
		if _, set := global[id]; set {
			blocks.Cluster = append(blocks.Cluster, key)
		}
	}
	for name, ids := range indices {
		if _, set := ids[floodStageBlock]; set {
			blocks.Flooded = append(blocks.Flooded, name)
		}
	}
	slices.Sort(blocks.Cluster)
	slices.Sort(blocks.Flooded)
	return blocks
}
