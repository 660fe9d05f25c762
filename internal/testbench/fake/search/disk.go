package search

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/internal/setting"
)

// diskSize is that of every node's data volume.
const diskSize = 100 << 30

// checkWatermarks compares those given in percent with each other, or with the defaults.
func checkWatermarks(values setting.Map) error {
	low, high := cmp.Or(values[watermark+"low"].String(), "85%"), cmp.Or(values[watermark+"high"].String(), "90%")
	if percent(low) > percent(high) {
		return refuse("low disk watermark [%s] more than high disk watermark [%s]", low, high)
	}
	return nil
}

func percent(text string) int {
	number, _ := strconv.Atoi(strings.TrimSuffix(text, "%"))
	return number
}

// blocks is that part of the cluster's state.
func (c *Cluster) blocks() object {
	global, indices := object{}, object{}
	for id, key := range map[string]string{"6": readOnlyKey, "10": createIndexKey} {
		if c.Manager.Effective(key) == "true" {
			global[id] = object{}
		}
	}
	c.eachShard(func(index *Index, _ int, s *shard) {
		for _, one := range s.copies {
			if one.node != nil && one.node.DiskPercent > 0 && one.node.DiskPercent >= percent(one.node.Effective(watermark+"flood_stage")) {
				indices[index.Name] = object{"12": object{}}
			}
		}
	})
	return object{"global": global, "indices": indices}
}

// RefusesWrites reports whether a block keeps some document from being written.
func (c *Cluster) RefusesWrites() bool {
	if c == nil || !slices.ContainsFunc(c.Members, func(member *Node) bool { return member.DiskPercent > 0 }) && c.Persistent[readOnlyKey].String() != "true" {
		return false
	}
	return c.Persistent[readOnlyKey].String() == "true" || len(c.blocks()["indices"].(object)) > 0
}

func (n *Network) statsRoutes() {
	n.Handle("GET /_nodes/stats/jvm,fs,breaker,thread_pool", func(r Request) (int, any) {
		nodes := object{}
		for _, member := range r.Cluster.Members {
			nodes[member.disk.id] = object{"name": member.Name, "fs": object{"total": object{
				"total_in_bytes": diskSize, "available_in_bytes": diskSize / 100 * (100 - member.DiskPercent),
			}}}
		}
		return http.StatusOK, object{"nodes": nodes}
	})
	n.HandleElected("GET /_cluster/state/customs", func(r Request) (int, any) {
		var running []object
		for _, name := range r.Cluster.Snapshotting {
			running = append(running, object{"snapshot": name})
		}
		return http.StatusOK, object{"snapshots": object{"snapshots": running}}
	})
}

// StrangersDisk returns the node id of a data folder that is a cluster of one.
func (n *Network) StrangersDisk() string {
	stranger := &Node{disk: &disk{id: n.newID("node"), indices: map[string]*Index{}}}
	n.disks[stranger.disk.id] = stranger.disk
	n.found(stranger)
	return stranger.disk.id
}
