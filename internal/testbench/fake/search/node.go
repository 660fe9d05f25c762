package search

import (
	"crypto/x509"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/setting"
)

// Node is one run of OpenSearch, from the moment that it serves HTTP.
type Node struct {
	// Config is what it booted with, and has reloaded since.
	Config
	Name, Host string
	// Frozen makes it answer nobody, as in a long garbage collection.
	Frozen bool
	// RefusesCertificates makes each reload of a certificate fail.
	RefusesCertificates bool
	// DiskPercent is how full its data volume is.
	DiskPercent int

	network  *Network
	disk     *disk
	seeds    []string
	secured  bool
	verified verification
}

// Corrupt is content for the file nodes/0/node.id in the data folder, with which no node starts.
const Corrupt = "corrupt"

// RefusesRequests reports whether a setting has left the node of no use over HTTP.
func (n *Node) RefusesRequests() bool { return n.text("http.max_header_size") == "64b" }

// disk is a node's data folder.
type disk struct {
	id      string
	cluster *Cluster
	// indices holds those with a shard here, by name.
	indices map[string]*Index
}

// Start does the rest of a boot.
func (n *Network) Start(config Config) (*Node, error) {
	node := &Node{Config: config, Name: config.text("node.name"), Host: config.text("network.host"), network: n}
	for _, dir := range []string{config.text("path.data"), config.text("path.logs")} {
		if info, err := config.Files.Stat(dir); err != nil || info.Owner.UID != config.User.UID {
			return nil, refuse("Unable to access '%s': AccessDeniedException", dir)
		}
	}
	file := config.text("path.data") + "/nodes/0/node.id"
	id, err := config.Files.Read(file)
	if string(id) == Corrupt {
		return nil, refuse("codec footer mismatch (file truncated?): actual footer=0 vs expected footer=-1071082520")
	}
	if err != nil {
		id = []byte(n.newID("node"))
		if err := config.Files.Write(file, id, config.User, 0o640); err != nil {
			return nil, refuse("failed to obtain node locks: %v", err)
		}
	}
	if n.disks[string(id)] == nil {
		n.disks[string(id)] = &disk{id: string(id), indices: map[string]*Index{}}
	}
	node.disk = n.disks[string(id)]
	if n.nodes[node.Host] != nil {
		return nil, refuse("Failed to bind to %s: Address already in use", node.Host)
	}
	n.nodes[node.Host] = node
	n.Version++
	return node, nil
}

// Stop ends the node's process.
func (n *Node) Stop() {
	delete(n.network.nodes, n.Host)
	n.network.Version++
	if cluster := n.disk.cluster; cluster != nil {
		cluster.remove(n)
		if !slices.ContainsFunc(n.network.Nodes(), func(other *Node) bool { return other.disk.cluster == cluster }) {
			cluster.recovered = false
		}
	}
}

// Cluster returns the cluster with an elected manager that the node is in, or nil.
func (n *Node) Cluster() *Cluster {
	if n == nil || n.disk.cluster == nil || !slices.Contains(n.disk.cluster.Members, n) {
		return nil
	}
	return n.disk.cluster
}

// Effective returns the value that is in force on the node, or "" if it has none.
func (n *Node) Effective(key string) string {
	known, ok := n.Lookup(key)
	if !ok {
		return ""
	}
	layers := []setting.Map{n.Settings}
	if cluster := n.Cluster(); cluster != nil {
		layers = []setting.Map{cluster.Transient, cluster.Persistent, n.Settings}
	}
	for _, values := range layers {
		if value, set := values[key]; set {
			return value.String()
		}
	}
	return known.Default
}

// Certificate returns what the node presents on "http" or "transport".
func (n *Node) Certificate(layer string) *x509.Certificate {
	return n.layers[layer].chain[0]
}

// Accepts reports whether a new connection to a layer may show that certificate.
func (n *Node) Accepts(layer string, caller *x509.Certificate) bool {
	return n.network.vouches(n.layers[layer].trusted, caller)
}

func (n *Node) has(role string) bool {
	return slices.Contains(n.Settings["node.roles"].Items(), role)
}

func (n *Node) founder() bool {
	return slices.Equal(n.Settings["cluster.initial_cluster_manager_nodes"].Items(), []string{n.Name}) && n.has("cluster_manager")
}

func (n *Node) readSeeds() {
	if n.seeds = nil; n.Cluster() != nil || n.text("discovery.seed_providers") != "file" {
		return
	}
	text, _ := n.read("unicast_hosts.txt")
	for line := range strings.Lines(string(text)) {
		if host, ok := strings.CutSuffix(strings.TrimSpace(line), ":"+n.text("transport.port")); ok {
			n.seeds = append(n.seeds, host)
		}
	}
}

// dials reports whether the node looks for another, and is let in.
func (n *Node) dials(other *Node) bool {
	accepts := func(a, b *Node) bool {
		return n.network.vouches(a.layers["transport"].trusted, b.Certificate("transport")) &&
			a.names("plugins.security.nodes_dn", b.Certificate("transport"))
	}
	return slices.Contains(n.seeds, other.Host) && !n.Frozen && !other.Frozen &&
		n.text("cluster.name") == other.text("cluster.name") && accepts(n, other) && accepts(other, n)
}

// reloadKeystore passes over entries that no plugin declares, as a real node does.
func (n *Node) reloadKeystore() error {
	entries, err := n.network.ReadKeystore(n.Machine)
	if err == nil {
		err = n.checkSecrets(entries)
	}
	if err != nil {
		return err
	}
	reloadable := func(key string) bool {
		known, ok := n.Lookup(key)
		return ok && known.Kind == Reloadable
	}
	maps.DeleteFunc(n.Keystore, func(key string, _ []byte) bool { return reloadable(key) })
	maps.DeleteFunc(entries, func(key string, _ []byte) bool { return !reloadable(key) })
	maps.Copy(n.Keystore, entries)
	return nil
}
