package workload

import (
	"net"
	"strconv"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/setting"
)

const nodeContext = "node"

// nodeData is the context "node" of the templates.
type nodeData struct {
	ClusterName, Name, Host string
	Roles                   []string
	Tier, CacheSize         string
	Founder                 bool
	Seeds                   []string
	TransportPort           int

	DataDir, LogsDir string
	AllowMmap        bool
	HeapMiB          int64
	TrustStore       string
	JVMOptions       []string
	AdminDN, NodesDN string

	Settings setting.Map
}

func (f *Files) nodeData() nodeData {
	inputs, name := f.Staged.Inputs, f.Juju.Unit.Pod()
	data := nodeData{
		ClusterName: f.Peers.Shared.Cluster.Name, Name: name, Host: f.Node.Image.Host,
		Roles: inputs.Roles.Setting(f.Node.Image.Version), Tier: inputs.Roles.Tier(),
		TransportPort: node.TransportPort,
		DataDir:       node.DataDir, LogsDir: node.LogsDir,
		AllowMmap: f.Node.Image.AllowsMmap(), HeapMiB: f.Staged.HeapMiB, JVMOptions: f.Staged.JVMOptions().Lines(),
		AdminDN: unit.AdminRequest(0).DN(), NodesDN: unit.NodesDN,
		Settings: inputs.InFile(),
	}
	if _, set := inputs.Settings["node.search.cache.size"]; !set {
		data.CacheSize = inputs.Roles.CacheSize()
	}
	// Once any node has been in the cluster, founding it again would make a second.
	formed := f.Peers.StayingWhere(func(u peer.Unit) bool {
		return u.Volume != nil && u.Volume.UUID != "" && u.Volume.Deployment == f.Unit.Authority.Deployment()
	})
	data.Founder = f.Peers.Shared.Cluster.Founder == name && f.Peers.Shared.Cluster.UUID == "" && len(formed) == 0
	for _, other := range f.Peers.EveryUnit() {
		if other != f.Juju.Unit {
			data.Seeds = append(data.Seeds, net.JoinHostPort(f.Node.Host(other), strconv.Itoa(node.TransportPort)))
		}
	}
	if store := f.Node.configFile(trustStoreFile, nil).Path; f.Node.exists(store) {
		data.TrustStore = store
	}
	return data
}
