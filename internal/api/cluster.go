package api

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

// managerTimeout is how long a read waits for a cluster manager.
const managerTimeout = 5 * time.Second

// The colours of cluster health.
const (
	Green  = "green"
	Yellow = "yellow"
	Red    = "red"
)

// Members is one node's view of who is in the cluster.
type Members struct {
	UUID string
	// Manager names the elected cluster manager. It is empty if the node has none,
	// and until the manager has recovered the state, when the settings seem empty.
	Manager string
	// Nodes maps a node's id to its name.
	Nodes map[string]string
	// Blocks is what the cluster refuses to write.
	Blocks Blocks
	// SecurityIndex says that the index of the users and roles exists. A node goes on
	// with those that it has loaded even if not.
	SecurityIndex bool
}

// Has reports whether a node of that name is in the cluster.
func (m Members) Has(name string) bool {
	return slices.Contains(slices.Collect(maps.Values(m.Nodes)), name)
}

// Members asks the node itself, so it answers with or without a manager.
func (c *Client) Members(ctx context.Context) (Members, error) {
	var state struct {
		UUID    string `json:"cluster_uuid"`
		Manager string `json:"cluster_manager_node"`
		Nodes   map[string]struct {
			Name string `json:"name"`
		} `json:"nodes"`
		Blocks struct {
			Global  map[string]struct{}            `json:"global"`
			Indices map[string]map[string]struct{} `json:"indices"`
		} `json:"blocks"`
		Routing struct {
			Indices map[string]struct{} `json:"indices"`
		} `json:"routing_table"`
	}
	err := c.Send(ctx, http.MethodGet, opensearchapi.ClusterStateReq{
		// The indices narrow the routing table alone.
		Metrics: []string{"cluster_manager_node", "nodes", "blocks", "routing_table"}, Indices: []string{".opendistro_security"},
		Params: opensearchapi.ClusterStateParams{Local: new(true), FilterPath: []string{
			"cluster_uuid", "cluster_manager_node", "nodes.*.name", "blocks.global", "blocks.indices.*." + floodStageBlock, "routing_table.indices.*.shards.0.primary",
		}},
	}, &state)
	members := Members{UUID: state.UUID, Nodes: map[string]string{}, Blocks: readBlocks(state.Blocks.Global, state.Blocks.Indices)}
	members.SecurityIndex = len(state.Routing.Indices) > 0
	if _, early := state.Blocks.Global[stateNotRecovered]; !early {
		members.Manager = state.Nodes[state.Manager].Name
	}
	for id, member := range state.Nodes {
		members.Nodes[id] = member.Name
	}
	return members, err
}

// Health is the answer of the cluster health API.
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

// Moving counts the shards that are being copied or recovered.
func (h Health) Moving() int {
	return h.Relocating + h.Initializing
}

// Health asks the cluster manager.
func (c *Client) Health(ctx context.Context) (Health, error) {
	return c.health(ctx, opensearchapi.ClusterHealthParams{ClusterManagerTimeout: managerTimeout})
}

// LocalHealth asks the node itself.
func (c *Client) LocalHealth(ctx context.Context) (Health, error) {
	return c.health(ctx, opensearchapi.ClusterHealthParams{Local: new(true)})
}

func (c *Client) health(ctx context.Context, params opensearchapi.ClusterHealthParams) (health Health, err error) {
	err = c.Send(ctx, http.MethodGet, opensearchapi.ClusterHealthReq{Params: params}, &health)
	return health, err
}

// Flush shortens the recovery of shards after a restart.
func (c *Client) Flush(ctx context.Context) error {
	_, err := c.Indices.Flush(ctx, &opensearchapi.IndicesFlushReq{Params: opensearchapi.IndicesFlushParams{FilterPath: []string{"_shards.total"}}})
	return err
}

// Reroute returns once the manager has considered where shards should go.
func (c *Client) Reroute(ctx context.Context) error {
	_, err := c.Cluster.Reroute(ctx, opensearchapi.ClusterRerouteReq{Params: opensearchapi.ClusterRerouteParams{FilterPath: []string{"acknowledged"}}})
	return err
}

// VotingExclusions names the nodes that have given up their vote.
func (c *Client) VotingExclusions(ctx context.Context) ([]string, error) {
	state, err := c.Cluster.State(ctx, &opensearchapi.ClusterStateReq{
		// Naming an index that cannot exist keeps the others' metadata out of it.
		Metrics: []string{"metadata"}, Indices: []string{"none*none", "-*"},
		Params: opensearchapi.ClusterStateParams{FilterPath: []string{"metadata.cluster_coordination.voting_config_exclusions"}},
	})
	var names []string
	for _, exclusion := range state.Metadata.ClusterCoordination.VotingConfigExclusions {
		names = append(names, exclusion.NodeName)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// ExcludeVotes returns once the named nodes have no vote.
func (c *Client) ExcludeVotes(ctx context.Context, names ...string) error {
	params := opensearchapi.ClusterPostVotingConfigExclusionsParams{NodeNames: strings.Join(names, ","), Timeout: 20 * time.Second}
	_, err := c.Cluster.PostVotingConfigExclusions(ctx, opensearchapi.ClusterPostVotingConfigExclusionsReq{Params: params})
	return err
}

// ClearVotingExclusions lets every node vote again.
func (c *Client) ClearVotingExclusions(ctx context.Context) error {
	params := opensearchapi.ClusterDeleteVotingConfigExclusionsParams{WaitForRemoval: new(false)}
	_, err := c.Cluster.DeleteVotingConfigExclusions(ctx, opensearchapi.ClusterDeleteVotingConfigExclusionsReq{Params: params})
	return err
}

// DanglingIndices names the indices that nodes hold but the cluster does not know.
func (c *Client) DanglingIndices(ctx context.Context) ([]string, error) {
	answer, err := c.Dangling.Get(ctx, nil)
	var names []string
	for _, index := range answer.DanglingIndices {
		names = append(names, index.IndexName)
	}
	slices.Sort(names)
	return names, err
}
