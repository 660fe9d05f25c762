package search

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"opensearch-charm/internal/setting"
)

// electionTime is how long nodes with a quorum take to elect a manager.
const electionTime = 2 * time.Second

// Cluster is the state that a quorum of nodes has on disk. A test may change the
// settings and users, as somebody other than the charm would.
type Cluster struct {
	UUID string
	// Manager is nil, and Members empty, while none is elected.
	Manager *Node
	Members []*Node

	Persistent, Transient setting.Map
	Indices               map[string]*Index
	Users                 map[string]User
	Roles                 map[string]Role
	RoleMappings          map[string]json.RawMessage
	// Excluded names the nodes that have given up their vote.
	Excluded []string
	// Snapshotting names the snapshots that are being made.
	Snapshotting []string
	// Domains holds the ways to sign in beside basic login, by a path such as "authc/NAME".
	Domains map[string]string
	// Notifications holds the configs of that plugin by their IDs.
	Notifications map[string]NotificationConfig

	// Unreadable tells of each shard that was given to a node which lacked its synonyms.
	Unreadable []string

	network *Network
	objects map[string]map[string]json.RawMessage
	// voters holds node ids.
	voters []string
	// quorumSince is when an election could begin.
	quorumSince time.Time
	// recovered is false from when the last node stops until the next election.
	recovered bool
}

func (n *Network) found(founder *Node) {
	founder.disk.cluster = &Cluster{
		UUID: n.newID("cluster"), network: n, voters: []string{founder.disk.id},
		Domains: map[string]string{}, Notifications: map[string]NotificationConfig{},
		Persistent: setting.Map{}, Transient: setting.Map{}, Indices: map[string]*Index{},
		Users: map[string]User{}, Roles: map[string]Role{}, RoleMappings: map[string]json.RawMessage{},
	}
	n.Clusters = append(n.Clusters, founder.disk.cluster)
}

func (c *Cluster) tick(nodes []*Node) {
	for _, member := range slices.Clone(c.Members) {
		if member.Frozen {
			c.remove(member)
		}
	}
	// A node joins no cluster other than its data's.
	candidates := slices.DeleteFunc(slices.Clone(nodes), func(node *Node) bool {
		return node.Frozen || node.disk.cluster != nil && node.disk.cluster != c
	})
	if c.Manager == nil {
		c.elect(candidates)
	}
	if c.Manager == nil {
		return
	}
	for _, node := range candidates {
		if !slices.Contains(c.Members, node) && slices.ContainsFunc(c.Members, node.dials) {
			c.admit(node)
		}
	}
	c.reconfigure()
	c.allocate()
	c.loadAnalyzers()
	c.secure()
}

func (c *Cluster) quorum(voters []string, nodes []*Node) bool {
	votes := 0
	for _, node := range nodes {
		if slices.Contains(voters, node.disk.id) {
			votes++
		}
	}
	return 2*votes > len(voters)
}

func (c *Cluster) elect(candidates []*Node) {
	for _, first := range candidates {
		if !slices.Contains(c.voters, first.disk.id) {
			continue
		}
		met := []*Node{first}
		for i := 0; i < len(met); i++ {
			for _, other := range candidates {
				if !slices.Contains(met, other) && (met[i].dials(other) || other.dials(met[i])) {
					met = append(met, other)
				}
			}
		}
		if !c.quorum(c.voters, met) {
			continue
		}
		now := c.network.now()
		if c.quorumSince.IsZero() {
			c.quorumSince = now
		}
		if now.Sub(c.quorumSince) < electionTime {
			return
		}
		c.Manager = first
		for _, node := range met {
			c.admit(node)
		}
		c.recover()
	}
	c.quorumSince = time.Time{}
}

func (c *Cluster) admit(node *Node) {
	if !slices.Contains(c.Members, node) {
		node.disk.cluster, c.Members = c, append(c.Members, node)
		c.network.Version++
	}
}

// recover reads the state from disk after every node was down.
func (c *Cluster) recover() {
	if c.recovered {
		return
	}
	c.recovered, c.Transient = true, setting.Map{}
	for key, value := range maps.Clone(c.Persistent) {
		if _, known := c.Manager.Lookup(key); !known && !strings.HasPrefix(key, archivedPrefix) {
			delete(c.Persistent, key)
			c.Persistent[archivedPrefix+key] = value
		}
	}
}

func (c *Cluster) remove(node *Node) {
	c.Members = slices.DeleteFunc(c.Members, func(member *Node) bool { return member == node })
	if node == c.Manager || !c.quorum(c.voters, c.Members) {
		c.Manager, c.Members = nil, nil
	}
	c.network.Version++
	if c.Manager != nil {
		c.allocate()
	}
}

// reconfigure chooses the voters as OpenSearch's Reconfigurator does: an odd
// number, and no fewer than three once there have been three.
func (c *Cluster) reconfigure() {
	var live, known []string
	retired := map[string]bool{}
	for _, member := range c.Members {
		if retired[member.disk.id] = slices.Contains(c.Excluded, member.Name); !retired[member.disk.id] && member.has("cluster_manager") {
			live = append(live, member.disk.id)
		}
	}
	for _, id := range c.voters {
		if !retired[id] {
			known = append(known, id)
		}
	}
	size := max(1, len(live)-1+len(live)%2)
	if len(known) >= 3 {
		size = max(size, 3)
	}
	rank := func(id string) int {
		return slices.Index([]bool{id == c.Manager.disk.id, slices.Contains(live, id) && slices.Contains(known, id), slices.Contains(live, id), true}, true)
	}
	ranked := slices.Concat(live, known)
	slices.SortFunc(ranked, func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
	ranked = slices.Compact(ranked)
	if next := ranked[:min(size, len(ranked))]; c.quorum(next, c.Members) {
		c.voters = next
	}
	if voters := c.Voters(); !slices.Contains(voters, c.Manager) {
		c.Manager = voters[0]
		c.network.Version++
	}
}

// Voters lists the members that have a vote.
func (c *Cluster) Voters() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Members), func(node *Node) bool { return !slices.Contains(c.voters, node.disk.id) })
}

func (n *Network) clusterRoutes() {
	n.Handle("GET /_cluster/state/cluster_manager_node,nodes,blocks,routing_table/"+securityIndex, func(r Request) (int, any) {
		answer, nodes := object{"cluster_uuid": "_na_"}, object{r.Node.disk.id: object{"name": r.Node.Name}}
		if known := r.Node.disk.cluster; known != nil {
			answer["cluster_uuid"] = known.UUID
		}
		if r.Cluster != nil {
			answer["cluster_manager_node"], answer["blocks"] = r.Cluster.Manager.disk.id, r.Cluster.blocks()
			for _, member := range r.Cluster.Members {
				nodes[member.disk.id] = object{"name": member.Name}
			}
			if r.Cluster.HasSecurityIndex() {
				answer["routing_table"] = object{"indices": object{securityIndex: object{}}}
			}
		}
		answer["nodes"] = nodes
		return http.StatusOK, answer
	})
	n.HandleElected("GET /_cluster/state/metadata/{indices}", func(r Request) (int, any) {
		var exclusions []object
		for _, name := range r.Cluster.Excluded {
			exclusions = append(exclusions, object{"node_name": name})
		}
		return http.StatusOK, object{"metadata": object{"cluster_coordination": object{"voting_config_exclusions": exclusions}}}
	})
	n.HandleElected("POST /_cluster/voting_config_exclusions", func(r Request) (int, any) {
		names := strings.Split(r.URL.Query().Get("node_names"), ",")
		limit, _ := strconv.Atoi(r.Node.Effective("cluster.max_voting_config_exclusions"))
		if all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, r.Cluster.Excluded)))); len(all) > limit {
			return Fail(http.StatusBadRequest, "illegal_argument_exception", "%d voting config exclusions would exceed the maximum of [%d]", len(all), limit)
		}
		for _, name := range names {
			if !slices.Contains(r.Cluster.Excluded, name) {
				r.Cluster.Excluded = append(r.Cluster.Excluded, name)
				r.Changed(name)
			}
		}
		r.Cluster.reconfigure()
		if slices.ContainsFunc(r.Cluster.Voters(), func(voter *Node) bool { return slices.Contains(names, voter.Name) }) {
			return Fail(http.StatusInternalServerError, "timeout_exception", "timed out waiting for voting config exclusions %v to take effect", names)
		}
		return http.StatusOK, nil
	})
	n.HandleElected("DELETE /_cluster/voting_config_exclusions", func(r Request) (int, any) {
		r.Cluster.Excluded = nil
		r.Changed("")
		return http.StatusOK, nil
	})
}
