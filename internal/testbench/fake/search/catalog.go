package search

import (
	"fmt"
	"regexp"
	"strings"

	"opensearch-charm/internal/setting"
)

// Kind says how a setting is put in force.
type Kind int

// The kinds of setting.
const (
	Static Kind = iota
	Dynamic
	// Filtered is dynamic, but the API never shows its value.
	Filtered
	// Secure is a keystore entry that is read at boot, and Reloadable one that
	// is also read at a reload.
	Secure
	Reloadable
)

// Setting is what a node knows of a key. In the catalog, "*" in a key stands for
// one word, or at its end for any number.
type Setting struct {
	Kind Kind
	// Default is shown by the API unless it is empty.
	Default string
	// Valid matches the good values. With none, all are.
	Valid *regexp.Regexp
	// Plugin is the plugin that declares the key, if any.
	Plugin string
	// Release, such as "2.", starts the versions that have the key.
	Release string
}

func (s Setting) dynamic() bool { return s.Kind == Dynamic || s.Kind == Filtered }
func (s Setting) secure() bool  { return s.Kind == Secure || s.Kind == Reloadable }

func (s Setting) check(key string, value setting.Value) error {
	if s.Valid != nil && !s.Valid.MatchString(value.String()) {
		return fmt.Errorf("Failed to parse value [%s] for setting [%s]", value, key) //nolint:staticcheck // OpenSearch's words.
	}
	return nil
}

// The plugins that the catalog knows.
const (
	KNN      = "opensearch-knn"
	Security = "opensearch-security"
	S3       = "repository-s3"
	Azure    = "repository-azure"
	GCS      = "repository-gcs"
	// Neural extends KNN.
	Neural = "opensearch-neural-search"
	// Notifications has the API, and NotificationsCore the settings.
	Notifications     = "opensearch-notifications"
	NotificationsCore = "opensearch-notifications-core"
)

const (
	allocationKey  = "cluster.routing.allocation.enable"
	excludePrefix  = "cluster.routing.allocation.exclude."
	awarenessKey   = "cluster.routing.allocation.awareness.attributes"
	createIndexKey = "cluster.blocks.create_index"
	readOnlyKey    = "cluster.blocks.read_only"
	watermark      = "cluster.routing.allocation.disk.watermark."
)

var (
	boolean = regexp.MustCompile(`^(true|false)$`)
	integer = regexp.MustCompile(`^\d+$`)
	size    = regexp.MustCompile(`^\d+(\.\d+)?(%|[kmgt]?b)$`)
	modes   = regexp.MustCompile(`(?i)^(all|primaries|new_primaries|none)$`)
)

func catalog() map[string]Setting {
	known := map[string]Setting{
		allocationKey:             {Kind: Dynamic, Default: "all", Valid: modes},
		excludePrefix + "*":       {Kind: Dynamic},
		"cluster.metadata.*":      {Kind: Dynamic},
		awarenessKey:              {Kind: Dynamic},
		createIndexKey:            {Kind: Dynamic, Default: "false", Valid: boolean},
		readOnlyKey:               {Kind: Dynamic, Default: "false", Valid: boolean},
		watermark + "low":         {Kind: Dynamic, Default: "85%", Valid: size},
		watermark + "high":        {Kind: Dynamic, Default: "90%", Valid: size},
		watermark + "flood_stage": {Kind: Dynamic, Default: "95%", Valid: size},
		"logger.*":                {Kind: Dynamic},
		"cluster.remote.*.seeds":  {Kind: Dynamic},

		"action.auto_create_index":           {Kind: Dynamic, Default: "true"},
		"cluster.max_shards_per_node":        {Kind: Dynamic, Default: "1000", Valid: integer},
		"search.max_buckets":                 {Kind: Dynamic, Default: "65535", Valid: integer},
		"indices.recovery.max_bytes_per_sec": {Kind: Dynamic, Default: "41943040b", Valid: size},

		"http.max_content_length":              {Default: "100mb", Valid: size},
		"indices.queries.cache.size":           {Default: "10%", Valid: size},
		"thread_pool.write.queue_size":         {Default: "10000", Valid: integer},
		"cluster.max_voting_config_exclusions": {Default: "10"},
		"http.max_header_size":                 {Default: "16384b", Valid: size},
		"node.store.allow_mmap":                {Default: "true", Valid: boolean},

		"reindex.remote.allowlist":             {Plugin: "reindex"},
		"reindex.remote.retry.max_count":       {Kind: Dynamic, Default: "15", Valid: integer, Plugin: "reindex"},
		"reindex.remote.retry.initial_backoff": {Kind: Dynamic, Default: "500ms", Plugin: "reindex"},

		"knn.plugin.enabled":                 {Kind: Dynamic, Default: "true", Valid: boolean, Plugin: KNN, Release: "2."},
		"knn.algo_param.index_thread_qty":    {Kind: Dynamic, Default: "1", Valid: integer, Plugin: KNN},
		"knn.memory.circuit_breaker.enabled": {Kind: Dynamic, Default: "true", Valid: boolean, Plugin: KNN},
		"knn.memory.circuit_breaker.limit":   {Kind: Dynamic, Default: "50%", Valid: size, Plugin: KNN},
		"knn.cache.item.expiry.enabled":      {Kind: Dynamic, Default: "false", Valid: boolean, Plugin: KNN},
		"knn.cache.item.expiry.minutes":      {Kind: Dynamic, Default: "3h", Plugin: KNN},

		"plugins.security.*":                 {Plugin: Security},
		"plugins.security.cache.ttl_minutes": {Kind: Filtered, Valid: integer, Plugin: Security},

		"opensearch.notifications.core.email.*.username": {Kind: Reloadable, Plugin: NotificationsCore},
		"opensearch.notifications.core.email.*.password": {Kind: Reloadable, Plugin: NotificationsCore},

		"keystore.seed":             {Kind: Secure},
		"s3.client.*.access_key":    {Kind: Reloadable, Plugin: S3},
		"s3.client.*.secret_key":    {Kind: Reloadable, Plugin: S3},
		"s3.client.*.session_token": {Kind: Reloadable, Plugin: S3},

		"gcs.client.*.credentials_file": {Kind: Reloadable, Plugin: GCS},
		"gcs.client.*.truststore.path":  {Plugin: GCS},
		"gcs.client.*.truststore.type":  {Plugin: GCS},
		"azure.client.*.account":        {Kind: Reloadable, Plugin: Azure},
		"azure.client.*.key":            {Kind: Reloadable, Plugin: Azure},
	}
	for key := range strings.FieldsSeq(`cluster.name cluster.initial_cluster_manager_nodes node.name node.roles node.attr.*
		node.search.cache.size path.data path.logs network.host http.bind_host http.port transport.port discovery.seed_providers`) {
		known[key] = Setting{}
	}
	return known
}

// Lookup returns what the node knows of a key, given its version and plugins.
func (c Config) Lookup(key string) (Setting, bool) {
	known, ok := c.catalog[key]
	words := strings.Split(key, ".")
	for i := len(words) - 1; i > 0 && !ok; i-- {
		prefix := strings.Join(words[:i], ".") + ".*"
		if known, ok = c.catalog[prefix+"."+strings.Join(words[i+1:], ".")]; !ok {
			known, ok = c.catalog[prefix]
		}
	}
	return known, ok && c.loaded(known.Plugin) && strings.HasPrefix(c.Version, known.Release)
}
