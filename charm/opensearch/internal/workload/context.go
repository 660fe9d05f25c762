package workload

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/setting"
	"opensearch-charm/plugins"
)

const nodeContext = "node"

// nodeData is the context "node" of the templates.
type nodeData struct {
	ClusterName, Name, Host string
	Roles                   []string
	Tier, Zone, CacheSize   string
	Founder                 bool
	Seeds                   []string
	TransportPort           int

	DataDir, LogsDir string
	AllowMmap        bool
	HeapMiB          int64
	TrustStore       string
	JVMOptions       []string
	AdminDN, NodesDN string
	// GCSNeedsTrustStore holds whether or not a store is related, so that relating one restarts no node.
	GCSNeedsTrustStore bool

	Settings setting.Map
}

// withOwnIndices keeps the charm's among the system indices when the operator replaces the
// template's list. During a restore one of them holds the hashes of passwords.
func withOwnIndices(settings setting.Map) setting.Map {
	const key = "plugins.security.system_indices.indices"
	theirs, replaced := settings[key]
	if !replaced {
		return settings
	}
	items := theirs.Items()
	if !theirs.IsList() {
		items = strings.FieldsFunc(theirs.String(), func(r rune) bool { return strings.ContainsRune(`[]", `, r) })
	}
	settings = maps.Clone(settings)
	settings[key] = setting.List(slices.Concat(items, []string{".juju-backup", ".juju-restore-*"})...)
	return settings
}

func (f *Files) nodeData() nodeData {
	inputs, name := f.Staged.Inputs, f.Juju.Unit.Pod()
	data := nodeData{
		ClusterName: f.Peers.Shared.Cluster.Name, Name: name, Host: f.Node.Image.Host,
		Roles: inputs.Roles.Setting(f.Node.Image.Version), Tier: inputs.Roles.Tier(), Zone: f.Staged.Zone,
		TransportPort: node.TransportPort,
		DataDir:       node.DataDir, LogsDir: node.LogsDir,
		AllowMmap: f.Node.Image.AllowsMmap(), HeapMiB: f.Staged.HeapMiB, JVMOptions: f.Staged.JVMOptions().Lines(),
		AdminDN: unit.AdminRequest(0).DN(), NodesDN: unit.NodesDN,
		Settings: withOwnIndices(inputs.InFile()),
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
		data.TrustStore, data.GCSNeedsTrustStore = store, gcsNeedsTrustStore(f.Node.Image, inputs)
	}
	return data
}

// gcsNeedsTrustStore reports whether the node loads a repository-gcs that takes a trust store. Beside the
// security plugin, those of 3.4 to 3.8 do not work without: https://github.com/opensearch-project/OpenSearch/issues/20405.
func gcsNeedsTrustStore(image node.Image, inputs node.Inputs) bool {
	const plugin = "repository-gcs"
	_, added := inputs.Install[plugin]
	return (added || image.Has(plugin)) && !slices.Contains(inputs.Unload, plugin) && plugins.Input{Version: image.Version}.Within(">=3.4")
}
