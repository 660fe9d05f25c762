package search

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (n *Network) shardRoutes() {
	empty := func(Request) (int, any) { return http.StatusOK, object{} }
	n.Handle("POST /_flush", empty)
	n.HandleElected("GET /_snapshot", func(Request) (int, any) { return http.StatusOK, n.Repositories })
	n.HandleElected("GET /_resolve/index/.juju-restore-*", empty)
	n.HandleElected("GET /_nodes/plugins", func(r Request) (int, any) {
		nodes := object{}
		for _, member := range r.Cluster.Members {
			var plugins []object
			for _, name := range member.Plugins {
				plugins = append(plugins, object{"name": name})
			}
			nodes[member.disk.id] = object{"name": member.Name, "plugins": plugins}
		}
		return http.StatusOK, object{"nodes": nodes}
	})
	n.Handle("GET /_cluster/health", func(r Request) (int, any) {
		if r.Cluster == nil && r.URL.Query().Get("local") != "true" {
			return noManager()
		}
		return http.StatusOK, r.Cluster.Health()
	})
	n.HandleElected("POST /_cluster/reroute", func(r Request) (int, any) {
		r.Cluster.allocate()
		return http.StatusOK, object{"acknowledged": true}
	})
	n.HandleElected("GET /_cluster/state/routing_table", routingTable)
	n.HandleElected("POST /_cluster/allocation/explain", explain)
	n.HandleElected("GET /_cat/recovery", func(r Request) (int, any) {
		rows := []object{}
		r.Cluster.eachShard(func(_ *Index, _ int, s *shard) {
			for _, one := range s.copies {
				if one.moving() {
					rows = append(rows, object{"bytes_recovered": strconv.Itoa(int(n.now().Sub(one.since).Seconds()) << 20), "translog_ops_recovered": "0"})
				}
			}
		})
		return http.StatusOK, rows
	})
	n.HandleElected("GET /_dangling", func(r Request) (int, any) {
		dangling := []object{}
		for _, member := range r.Cluster.Members {
			for name, index := range member.disk.indices {
				if r.Cluster.Indices[name] != index {
					dangling = append(dangling, object{"index_name": name})
				}
			}
		}
		return http.StatusOK, object{"dangling_indices": dangling}
	})
	n.HandleElected("GET /_all", func(r Request) (int, any) {
		indices := object{}
		for name, index := range r.Cluster.Indices {
			settings := object{"index.knn": strconv.FormatBool(index.Vectors)}
			if index.StoreType != "" {
				settings["index.store.type"] = index.StoreType
			}
			if index.SpaceType != "" {
				settings["index.knn.space_type"] = index.SpaceType
			}
			if index.Analyzer != "" {
				settings["index.analysis.analyzer.default.type"] = index.Analyzer
			}
			if index.Pipeline != "" {
				settings["index.default_pipeline"] = index.Pipeline
			}
			index.addSynonyms(settings)
			indices[name] = object{"settings": settings}
		}
		return http.StatusOK, indices
	})
}

// Delete removes an index from the cluster and from its members' disks.
func (c *Cluster) Delete(name string) {
	delete(c.Indices, name)
	for _, member := range c.Members {
		delete(member.disk.indices, name)
	}
	c.network.Version++
}

func idOf(node *Node) *string {
	if node == nil {
		return nil
	}
	return &node.disk.id
}

func routingTable(r Request) (int, any) {
	indices := map[string]map[string]map[string][]object{}
	r.Cluster.eachShard(func(index *Index, number int, s *shard) {
		if number == 0 {
			indices[index.Name] = map[string]map[string][]object{"shards": {}}
		}
		var copies []object
		for i, one := range s.copies {
			source := ""
			if i == 0 && len(s.inSync) == 0 {
				source = "EMPTY_STORE"
			}
			copies = append(copies, object{
				"recovery_source": object{"type": source},
				"index":           index.Name, "shard": number, "primary": i == 0, "state": one.state(), "node": idOf(one.node), "relocating_node": idOf(one.target),
			})
		}
		indices[index.Name]["shards"][strconv.Itoa(number)] = copies
	})
	return http.StatusOK, object{"routing_table": object{"indices": indices}}
}

func explain(r Request) (int, any) {
	var ask struct {
		Index   string `json:"index"`
		Shard   int    `json:"shard"`
		Primary bool   `json:"primary"`
		Node    string `json:"current_node"`
	}
	c := r.Cluster
	if r.Decode(&ask) != nil {
		c.eachShard(func(index *Index, number int, s *shard) {
			if i := slices.IndexFunc(s.copies, func(one *shardCopy) bool { return one.node == nil }); i >= 0 && ask.Index == "" {
				ask.Index, ask.Shard, ask.Primary = index.Name, number, i == 0
			}
		})
		if ask.Index == "" {
			return Fail(http.StatusBadRequest, "illegal_argument_exception", "unable to find any unassigned shards to explain")
		}
	}
	if c.Indices[ask.Index] == nil || ask.Shard >= len(c.Indices[ask.Index].shards) {
		return Fail(http.StatusNotFound, "index_not_found_exception", "no such index [%s]", ask.Index)
	}
	index := c.Indices[ask.Index]
	s := index.shards[ask.Shard]
	answer, verdict := object{"index": index.Name, "primary": ask.Primary}, "no"
	var decisions []object
	for _, node := range c.dataNodes() {
		if reason := c.decide(index, s, ask.Primary, node); reason == "" {
			verdict = "yes"
		} else if node.disk.id != ask.Node {
			decisions = append(decisions, object{"node_name": node.Name, "deciders": []object{{"decider": deciderOf(reason), "decision": "NO", "explanation": reason}}})
		}
	}
	switch {
	case ask.Node != "":
		answer["move_explanation"] = "cannot move shard to another node, even though it is not allowed to remain on its current node"
	case ask.Primary && len(s.inSync) > 0:
		answer["can_allocate"] = "no_valid_shard_copy"
	case verdict == "yes" && slices.ContainsFunc(s.copies, c.delayed):
		answer["can_allocate"] = "allocation_delayed"
	default:
		answer["can_allocate"] = verdict
	}
	answer["node_allocation_decisions"] = decisions
	return http.StatusOK, answer
}

// deciderOf names the rule that gives a reason.
func deciderOf(reason string) string {
	for words, name := range map[string]string{"filters [": "filter", "are forbidden": "enable", "with version": "node_version", "awareness": "awareness"} {
		if strings.Contains(reason, words) {
			return name
		}
	}
	return "same_shard"
}
