package config

import (
	"slices"
	"strings"

	"opensearch-charm/internal/cluster"
)

// reservedKeys are the settings that the charm writes, or that would undo what
// it writes, or keep it from writing again. Each also stands for every key below it.
func reservedKeys() []string {
	return []string{
		"cluster.name", "cluster.max_voting_config_exclusions", "cluster.initial_cluster_manager_nodes", "cluster.initial_master_nodes",
		strings.TrimSuffix(cluster.RecordPrefix, "."), cluster.AllocationKey, cluster.ExclusionKey,
		// With one of these, the cluster may refuse the very update that would drop it.
		"cluster.blocks.read_only", "cluster.blocks.read_only_allow_delete",
		"gateway.recover_after_nodes", "gateway.recover_after_data_nodes", "gateway.recover_after_master_nodes",
		"node.name", "node.roles", "node.master", "node.data", "node.ingest", "node.store.allow_mmap",
		"node.attr." + cluster.UnitAttribute, "node.attr.temp",
		"path.data", "path.logs", "path.home",
		"discovery.type", "discovery.seed_hosts", "discovery.seed_providers", "discovery.zen",
		"network.host", "network.bind_host", "network.publish_host",
		"http.type", "http.port", "http.host", "http.bind_host", "http.publish_host", "http.publish_port",
		"transport.type", "transport.port", "transport.tcp.port", "transport.host", "transport.bind_host",
		"transport.publish_host", "transport.publish_port", "transport.profiles", "transport.ssl",
		"plugins.security.disabled", "plugins.security.ssl_only", "plugins.security.nodes_dn",
		"plugins.security.authcz.admin_dn", "plugins.security.cert", "plugins.security.config_index_name",
		"plugins.security.allow_default_init_securityindex", "plugins.security.allow_unsafe_democertificates",
		"plugins.security.system_indices.enabled", "plugins.security.restapi.roles_enabled",
		"plugins.security.password.hashing", "plugins.security.ssl_cert_reload_enabled", "plugins.security.ssl",
		"gcs.client.juju.truststore",
	}
}

// reserved reports whether the charm owns a setting or a keystore entry.
func reserved(key string) bool {
	// A site may narrow what TLS offers, but not change whom it trusts.
	if strings.HasPrefix(key, "plugins.security.ssl.") && (strings.HasSuffix(key, ".enabled_protocols") || strings.HasSuffix(key, ".enabled_ciphers")) {
		return false
	}
	return slices.ContainsFunc(reservedKeys(), func(owned string) bool { return key == owned || strings.HasPrefix(key, owned+".") })
}

// instead says what takes the place of a reserved key, or returns "" if nothing does.
func instead(key string) string {
	switch {
	case key == "cluster.name":
		return "use cluster_name"
	case slices.Contains([]string{"node.roles", "node.master", "node.data", "node.ingest", "node.attr.temp"}, key):
		return "use roles"
	case strings.HasPrefix(key, "plugins.security.ssl.http."):
		return "integrate certificates"
	case strings.HasPrefix(key, "discovery."), strings.HasPrefix(key, "cluster.initial_"):
		return "use juju scale-application"
	}
	return ""
}
