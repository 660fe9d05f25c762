package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	osnode "opensearch-charm/internal/node"
)

// allocationDelay is how long a replica waits for its node to come back.
const allocationDelay = time.Minute

// Index is an index that takes writes all the time, so a copy that is away while
// another serves is stale.
type Index struct {
	Name             string
	Shards, Replicas int
	// Everywhere gives it a copy on each node that may hold one.
	Everywhere bool
	// Require names the only node that may hold it.
	Require string
	// Vectors says that it needs k-NN.
	Vectors bool
	// StoreType is its index.store.type, if it sets one.
	StoreType string
	// SpaceType is its index.knn.space_type, if it sets one.
	SpaceType string
	// Analyzer is the type of its default analyzer, if it sets one.
	Analyzer string
	// Synonyms is the path of a file that it reads, and Updateable lets a refresh read it again.
	Synonyms   string
	Updateable bool
	// Pipeline is its default one, and Policy the ISM policy that manages it.
	Pipeline, Policy string

	shards []*shard
}

type shard struct {
	// copies starts with the primary.
	copies []*shardCopy
	// inSync holds the ids of the nodes whose disk has every write.
	inSync []string
}

type shardCopy struct {
	// node is nil for an unassigned copy, and target is where one relocates to.
	node, target *Node
	started      bool
	since        time.Time
	// former is the id of the node that the copy was lost with.
	former    string
	analyzers analyzers
}

func (s *shardCopy) state() string {
	switch {
	case s.node == nil:
		return "UNASSIGNED"
	case !s.started:
		return "INITIALIZING"
	case s.target != nil:
		return "RELOCATING"
	}
	return "STARTED"
}

func (s *shardCopy) moving() bool { return s.node != nil && (!s.started || s.target != nil) }

// NewIndex returns an index whose shards have yet to be placed.
func NewIndex(index Index) *Index {
	for range max(1, index.Shards) {
		index.shards = append(index.shards, &shard{copies: []*shardCopy{{}}})
	}
	return &index
}

// Create adds an index. The cluster must have a manager.
func (c *Cluster) Create(index Index) *Index {
	c.Indices[index.Name] = NewIndex(index)
	c.allocate()
	return c.Indices[index.Name]
}

func (c *Cluster) eachShard(visit func(index *Index, number int, s *shard)) {
	for _, name := range slices.Sorted(maps.Keys(c.Indices)) {
		for number, s := range c.Indices[name].shards {
			visit(c.Indices[name], number, s)
		}
	}
}

func (c *Cluster) dataNodes() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Members), func(node *Node) bool { return !node.has("data") })
}

// filter says why an index may not be on a node, or returns "".
func (c *Cluster) filter(index *Index, node *Node) string {
	if index.Require != "" && index.Require != node.Name {
		return `node does not match index setting [index.routing.allocation.require] filters [_name:"` + index.Require + `"]`
	}
	for key := range c.Persistent {
		attribute, excludes := strings.CutPrefix(key, excludePrefix)
		if !excludes {
			continue
		}
		value, list := node.text("node.attr."+attribute), c.Persistent[key].String()
		if attribute == "_name" {
			value = node.Name
		}
		if value != "" && slices.Contains(strings.Split(list, ","), value) {
			return "node matches cluster setting [cluster.routing.allocation.exclude] filters [" + attribute + `:"` + list + `"]`
		}
	}
	return ""
}

// decide says why a copy may not go to a node, or returns "".
func (c *Cluster) decide(index *Index, s *shard, primary bool, node *Node) string {
	if mode := strings.ToLower(c.Manager.Effective(allocationKey)); mode == "none" || mode != "all" && !primary {
		return "allocations are forbidden due to cluster setting [" + allocationKey + "=" + mode + "]"
	}
	if attribute := c.Manager.Effective(awarenessKey); attribute != "" && node.text("node.attr."+attribute) == "" {
		return "node does not contain the awareness attribute [" + attribute + "]"
	}
	if source := s.copies[0].node; source != nil && osnode.CompareVersions(node.Version, source.Version) < 0 {
		return "cannot allocate to a node with version [" + node.Version + "] since this is older than the primary version [" + source.Version + "]"
	}
	if slices.ContainsFunc(s.copies, func(other *shardCopy) bool { return other.node == node || other.target == node }) {
		return cmp.Or(c.filter(index, node), "a copy of this shard is already allocated to this node")
	}
	return c.filter(index, node)
}

// place returns the node with the fewest shards that may take a copy, or nil.
func (c *Cluster) place(index *Index, s *shard, primary bool) *Node {
	nodes := slices.DeleteFunc(c.dataNodes(), func(node *Node) bool { return c.decide(index, s, primary, node) != "" })
	if len(nodes) == 0 {
		return nil
	}
	return slices.MinFunc(nodes, func(a, b *Node) int { return cmp.Or(c.Load(a)-c.Load(b), strings.Compare(a.Name, b.Name)) })
}

// Load counts the copies that are on a node or on their way there.
func (c *Cluster) Load(node *Node) int {
	count := 0
	for _, index := range c.Indices {
		for _, s := range index.shards {
			for _, one := range s.copies {
				if cmp.Or(one.target, one.node) == node {
					count++
				}
			}
		}
	}
	return count
}

func (c *Cluster) allocate() {
	c.eachShard(func(index *Index, _ int, s *shard) {
		c.loseCopies(s)
		c.resize(index, s)
		for i, one := range s.copies {
			before := *one
			if c.advance(index, s, one, i == 0); *one != before {
				c.network.Version++
			}
		}
		if s.copies[0].started {
			s.inSync = s.inSync[:0]
			for _, one := range s.copies {
				if one.started {
					s.inSync, one.node.disk.indices[index.Name] = append(s.inSync, one.node.disk.id), index
				}
			}
		}
	})
	c.rebalance()
}

func (c *Cluster) loseCopies(s *shard) {
	lose := func(one *shardCopy) { *one = shardCopy{former: one.node.disk.id, since: c.network.now()} }
	for _, one := range s.copies {
		if !slices.Contains(c.Members, one.target) {
			one.target = nil
		}
		if one.node != nil && !slices.Contains(c.Members, one.node) {
			lose(one)
		}
	}
	if s.copies[0].node != nil {
		return
	}
	if i := slices.IndexFunc(s.copies, func(one *shardCopy) bool { return one.started }); i > 0 {
		s.copies[0], s.copies[i] = s.copies[i], s.copies[0]
		return
	}
	for _, one := range s.copies {
		if one.node != nil {
			lose(one)
		}
	}
}

func (c *Cluster) resize(index *Index, s *shard) {
	wanted := 1 + index.Replicas
	if index.Everywhere {
		wanted = max(1, len(slices.DeleteFunc(c.dataNodes(), func(node *Node) bool { return c.filter(index, node) != "" })))
	}
	for len(s.copies) < wanted {
		s.copies = append(s.copies, &shardCopy{})
	}
	for len(s.copies) > wanted {
		// OpenSearch drops an unassigned replica first, then a recovering one, then any.
		rank := func(one *shardCopy) int { return slices.Index([]bool{one.node == nil, !one.started, true}, true) }
		i := slices.Index(s.copies, slices.MinFunc(s.copies[1:], func(a, b *shardCopy) int { return rank(a) - rank(b) }))
		s.copies = slices.Delete(s.copies, i, i+1)
	}
}

func (c *Cluster) delayed(one *shardCopy) bool {
	return one.node == nil && one.former != "" && c.network.now().Sub(one.since) < allocationDelay
}

func (c *Cluster) member(ids ...string) *Node {
	for _, node := range c.dataNodes() {
		if slices.Contains(ids, node.disk.id) {
			return node
		}
	}
	return nil
}

func (c *Cluster) advance(index *Index, s *shard, one *shardCopy, primary bool) {
	now := c.network.now()
	assign := func(node *Node) {
		if node != nil {
			*one = shardCopy{node: node, since: now}
		}
	}
	switch took := now.Sub(one.since); {
	case one.node == nil && primary && len(s.inSync) > 0:
		// Neither a filter nor the allocation setting keeps a primary from its own data.
		assign(c.member(s.inSync...))
	case one.node == nil && !primary && !s.copies[0].started:
	case one.node == nil:
		if former := c.member(one.former); former != nil && c.decide(index, s, primary, former) == "" {
			assign(former)
		} else if !c.delayed(one) {
			assign(c.place(index, s, primary))
		}
	case !one.started:
		one.started = took >= c.network.RecoveryTime || primary && took >= time.Second
	case one.target != nil && took >= c.network.RecoveryTime:
		delete(one.node.disk.indices, index.Name)
		one.node, one.target = one.target, nil
	case one.target == nil && c.filter(index, one.node) != "":
		if target := c.place(index, s, primary); target != nil {
			one.target, one.since = target, now
		}
	}
}

// rebalance moves one shard at a time, and only in a cluster that is green.
func (c *Cluster) rebalance() {
	if health := c.Health(); health.Status != "green" || health.Relocating > 0 {
		return
	}
	moved := false
	c.eachShard(func(index *Index, _ int, s *shard) {
		for i, one := range s.copies {
			if target := c.place(index, s, i == 0); !moved && target != nil && c.Load(one.node) > c.Load(target)+1 {
				one.target, one.since, moved = target, c.network.now(), true
				c.network.Version++
			}
		}
	})
}

// Health is the answer of the health API.
type Health struct {
	Status       string `json:"status"`
	Elected      bool   `json:"discovered_cluster_manager"`
	Nodes        int    `json:"number_of_nodes"`
	DataNodes    int    `json:"number_of_data_nodes"`
	Relocating   int    `json:"relocating_shards"`
	Initializing int    `json:"initializing_shards"`
	Unassigned   int    `json:"unassigned_shards"`
	Delayed      int    `json:"delayed_unassigned_shards"`
}

// Health is that of a node on its own if the cluster is nil.
func (c *Cluster) Health() Health {
	if c == nil {
		return Health{Status: "red", Nodes: 1}
	}
	health := Health{Status: "green", Elected: true, Nodes: len(c.Members), DataNodes: len(c.dataNodes())}
	for _, index := range c.Indices {
		for _, s := range index.shards {
			for i, one := range s.copies {
				health.count(one, i == 0, c.delayed(one))
			}
		}
	}
	return health
}

func (h *Health) count(one *shardCopy, primary, delayed bool) {
	switch {
	case one.node == nil:
		h.Unassigned++
	case !one.started:
		h.Initializing++
	case one.target != nil:
		h.Relocating++
	}
	if delayed {
		h.Delayed++
	}
	if !one.started && primary {
		h.Status = "red"
	} else if !one.started && h.Status == "green" {
		h.Status = "yellow"
	}
}

// Sole names the indices with a shard whose every write is on that node alone.
func (c *Cluster) Sole(node *Node) []string {
	var names []string
	c.eachShard(func(index *Index, _ int, s *shard) {
		if slices.Equal(s.inSync, []string{node.disk.id}) {
			names = append(names, index.Name)
		}
	})
	return slices.Compact(names)
}
