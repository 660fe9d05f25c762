// Package search is OpenSearch in memory, for tests: nodes that boot from the
// files in a container, form clusters, hold shards and answer the REST API. It
// is as strict as the real one, and fails with its words. Time passes only in
// Network.Tick. It is not safe for concurrent use.
//
// To serve more of the API, call Network.Handle.
package search

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"opensearch-charm/internal/keystore"
)

// Network is the nodes that can reach each other, and the clusters on their disks.
type Network struct {
	// Repositories is what GET /_snapshot lists. A test that wants any serves the rest.
	Repositories map[string]any
	// Catalog holds the settings that nodes know. A test may add to it.
	Catalog map[string]Setting
	// RecoveryTime is how long copying a shard takes.
	RecoveryTime time.Duration
	// Clusters lists every cluster that was ever founded.
	Clusters []*Cluster
	// Changes lists the requests that changed something, oldest first.
	Changes []string
	// Version grows whenever a node or a cluster changes.
	Version int

	// Before is asked about each request that a node would get, and After about
	// each that it has served. An error takes the place of the answer.
	Before, After func(*http.Request) error

	now       func() time.Time
	nodes     map[string]*Node
	disks     map[string]*disk
	routes    *http.ServeMux
	checks    map[chainCheck]bool
	keystores map[string]keystore.Entries
	serial    int
}

// NewNetwork returns a network with no node.
func NewNetwork(now func() time.Time) *Network {
	n := &Network{
		Catalog: catalog(), Repositories: map[string]any{}, RecoveryTime: 4 * time.Second, now: now,
		nodes: map[string]*Node{}, disks: map[string]*disk{}, routes: http.NewServeMux(),
		checks: map[chainCheck]bool{}, keystores: map[string]keystore.Entries{},
	}
	n.clusterRoutes()
	n.settingsRoutes()
	n.shardRoutes()
	n.statsRoutes()
	n.securityRoutes()
	n.objectRoutes()
	n.analysisRoutes()
	n.ismRoutes()
	n.domainRoutes()
	n.notificationRoutes()
	return n
}

// Nodes lists the running nodes, in order of host.
func (n *Network) Nodes() []*Node {
	nodes := make([]*Node, 0, len(n.nodes))
	for _, host := range slices.Sorted(maps.Keys(n.nodes)) {
		nodes = append(nodes, n.nodes[host])
	}
	return nodes
}

// Tick does what the clusters would have done by now.
func (n *Network) Tick() {
	nodes := n.Nodes()
	for _, node := range nodes {
		node.readSeeds()
		if node.disk.cluster == nil && node.founder() {
			// A node that is the only one on its list asks nobody.
			n.found(node)
		}
	}
	for _, cluster := range n.Clusters {
		cluster.tick(nodes)
	}
}

func (n *Network) newID(kind string) string {
	n.serial++
	return kind + "-" + strconv.Itoa(n.serial)
}
