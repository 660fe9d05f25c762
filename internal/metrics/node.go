package metrics

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"opensearch-charm/internal/api"
)

// A reading says where in an answer a metric is found. A "*" in the path stands
// for each key there, which becomes the value of the label.
type reading struct {
	family
	path  string
	label string
	// kind is the value of the label "type", if any.
	kind string
}

func level(name, path, help string) reading {
	return reading{family: family{name: name, help: help}, path: path}
}

func total(name, path, help string) reading {
	return reading{family: family{name: name, help: help, grows: true}, path: path}
}

func (r reading) by(label string) reading {
	r.label = label
	return r
}

func (r reading) ofType(kind string) reading {
	r.kind = kind
	return r
}

// The tables are functions so that a hook, which is the same binary, does not build them.
func healthReadings() []reading {
	shards := func(kind string) reading {
		return level("cluster_shards_number", kind+"_shards", "Shards by state.").ofType(kind)
	}
	return []reading{
		level("cluster_nodes_number", "number_of_nodes", "Nodes in the cluster."),
		level("cluster_datanodes_number", "number_of_data_nodes", "Data nodes in the cluster."),
		level("cluster_shards_active_percent", "active_shards_percent_as_number", "Share of shards that are active."),
		shards("active"), shards("active_primary"), shards("initializing"), shards("relocating"), shards("unassigned"),
		level("cluster_pending_tasks_number", "number_of_pending_tasks", "Changes to the cluster's state that wait on this node."),
	}
}

func statsReadings() []reading {
	const (
		threads = "Threads of a pool."
		tasks   = "Tasks that a pool has completed or rejected."
	)
	return []reading{
		level("indices_doc_number", "indices.docs.count", "Documents on the node."),
		level("indices_doc_deleted_number", "indices.docs.deleted", "Deleted documents that are not merged away yet."),
		level("indices_store_size_bytes", "indices.store.size_in_bytes", "Size of the node's shards."),
		level("indices_segments_number", "indices.segments.count", "Segments of the node's shards."),
		total("indices_indexing_index_count", "indices.indexing.index_total", "Documents indexed."),
		total("indices_indexing_index_failed_count", "indices.indexing.index_failed", "Documents that could not be indexed."),
		total("indices_indexing_index_time_seconds", "indices.indexing.index_time_in_millis", "Time spent indexing."),
		total("indices_search_query_count", "indices.search.query_total", "Query phases run on shards."),
		total("indices_search_query_time_seconds", "indices.search.query_time_in_millis", "Time spent in query phases."),
		total("indices_search_fetch_count", "indices.search.fetch_total", "Fetch phases run on shards."),
		total("indices_search_fetch_time_seconds", "indices.search.fetch_time_in_millis", "Time spent in fetch phases."),
		total("indices_merges_total_time_seconds", "indices.merges.total_time_in_millis", "Time spent merging."),
		total("indices_refresh_total_time_seconds", "indices.refresh.total_time_in_millis", "Time spent refreshing."),
		level("indices_querycache_memory_size_bytes", "indices.query_cache.memory_size_in_bytes", "Size of the query cache."),
		level("indices_fielddata_memory_size_bytes", "indices.fielddata.memory_size_in_bytes", "Size of the field data cache."),

		level("jvm_uptime_seconds", "jvm.uptime_in_millis", "Time since the JVM started."),
		level("jvm_mem_heap_max_bytes", "jvm.mem.heap_max_in_bytes", "Size of the heap."),
		level("jvm_mem_heap_used_bytes", "jvm.mem.heap_used_in_bytes", "Heap in use."),
		level("jvm_mem_heap_used_percent", "jvm.mem.heap_used_percent", "Share of the heap in use."),
		level("jvm_threads_number", "jvm.threads.count", "Threads of the JVM."),
		total("jvm_gc_collection_count", "jvm.gc.collectors.*.collection_count", "Garbage collections.").by("gc"),
		total("jvm_gc_collection_time_seconds", "jvm.gc.collectors.*.collection_time_in_millis", "Time spent collecting garbage.").by("gc"),

		level("process_cpu_percent", "process.cpu.percent", "Recent CPU use of the node."),
		level("process_file_descriptors_open_number", "process.open_file_descriptors", "Open files."),
		level("process_file_descriptors_max_number", "process.max_file_descriptors", "Limit on open files."),
		level("os_cpu_percent", "os.cpu.percent", "Recent CPU use of the system."),
		level("os_mem_total_bytes", "os.mem.total_in_bytes", "Memory of the system."),
		level("os_mem_used_bytes", "os.mem.used_in_bytes", "Memory of the system in use."),
		level("fs_total_total_bytes", "fs.total.total_in_bytes", "Size of the data volume."),
		level("fs_total_available_bytes", "fs.total.available_in_bytes", "Space left on the data volume."),

		level("threadpool_threads_number", "thread_pool.*.threads", threads).by("name").ofType("threads"),
		level("threadpool_threads_number", "thread_pool.*.active", threads).by("name").ofType("active"),
		total("threadpool_threads_count", "thread_pool.*.completed", tasks).by("name").ofType("completed"),
		total("threadpool_threads_count", "thread_pool.*.rejected", tasks).by("name").ofType("rejected"),
		level("threadpool_tasks_number", "thread_pool.*.queue", "Tasks that wait for a pool.").by("name").ofType("queue"),
		level("circuitbreaker_estimated_bytes", "breakers.*.estimated_size_in_bytes", "Memory that a breaker accounts for.").by("name"),
		level("circuitbreaker_limit_bytes", "breakers.*.limit_size_in_bytes", "Memory at which a breaker trips.").by("name"),
		total("circuitbreaker_tripped_count", "breakers.*.tripped", "Requests that a breaker has refused.").by("name"),

		level("http_open_server_number", "http.current_open", "Open HTTP connections."),
		total("transport_rx_bytes_count", "transport.rx_size_in_bytes", "Bytes received from other nodes."),
		total("transport_tx_bytes_count", "transport.tx_size_in_bytes", "Bytes sent to other nodes."),
	}
}

// object is a JSON object, whose keys vary with the release and its plugins.
type object = map[string]any

// addNode adds what the node says of itself and of the cluster. After an error,
// the page keeps what it has got.
//
// Each call is answered by the node itself, with or without a manager. No series
// names an index or a shard, so their number does not grow with the data.
func (p *page) addNode(ctx context.Context, client *api.Client, cluster, name string) error {
	var health object
	local := opensearchapi.ClusterHealthReq{Params: opensearchapi.ClusterHealthParams{Local: new(true)}}
	if err := client.Send(ctx, http.MethodGet, local, &health); err != nil {
		return err
	}
	colour, _ := health["status"].(string)
	if status := slices.Index([]string{api.Green, api.Yellow, api.Red}, colour); status >= 0 {
		p.add(family{name: "cluster_status", help: "Health as this node sees it: 0 is green, 1 yellow and 2 red."}, float64(status), "cluster", cluster)
	}
	elected, _ := health["discovered_cluster_manager"].(bool)
	p.add(family{name: "cluster_manager_elected_bool", help: "Whether this node knows an elected manager."}, oneIf(elected), "cluster", cluster)
	for _, r := range healthReadings() {
		p.addReading(r, health, r.path, "cluster", cluster)
	}

	members, err := client.Members(ctx)
	if err != nil {
		return err
	}
	p.add(family{name: "cluster_writes_refused_bool", help: "Whether a full disk or a block on the whole cluster refuses writes."}, oneIf(members.Blocks.RefuseWrites()), "cluster", cluster)
	if members.Manager != "" {
		p.add(family{name: "cluster_security_index_bool", help: "Whether the index of the users and roles exists."}, oneIf(members.SecurityIndex), "cluster", cluster)
	}

	var stats struct {
		Nodes map[string]object `json:"nodes"`
	}
	request := opensearchapi.NodesStatsReq{NodeID: []string{"_local"}, Metric: []string{"indices", "jvm", "process", "os", "fs", "thread_pool", "breaker", "http", "transport"}}
	if err := client.Send(ctx, http.MethodGet, request, &stats); err != nil {
		return err
	}
	if len(stats.Nodes) != 1 {
		return errors.New("the node has no statistics of itself")
	}
	for id, own := range stats.Nodes {
		for _, r := range statsReadings() {
			p.addReading(r, own, r.path, "cluster", cluster, "node", name, "nodeid", id)
		}
	}
	return nil
}

// addReading follows the rest of a path. What the answer lacks is left out, and
// is not served as zero.
func (p *page) addReading(r reading, found any, path string, labels ...string) {
	key, rest, _ := strings.Cut(path, ".")
	switch found := found.(type) {
	case object:
		if key != "*" {
			p.addReading(r, found[key], rest, labels...)
			return
		}
		for _, each := range slices.Sorted(maps.Keys(found)) {
			p.addReading(r, found[each], rest, append(slices.Clip(labels), r.label, each)...)
		}
	case float64:
		if r.kind != "" {
			labels = append(slices.Clip(labels), "type", r.kind)
		}
		if strings.HasSuffix(r.path, "_in_millis") {
			found /= 1000
		}
		// OpenSearch gives -1 for what it cannot measure.
		if path == "" && found >= 0 {
			p.add(r.family, found, labels...)
		}
	}
}
