package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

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
}

// Has reports whether a node of that name is in the cluster.
func (m Members) Has(name string) bool {
	for _, member := range m.Nodes {
		if member == name {
			return true
		}
	}
	return false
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
			Global map[string]struct{} `json:"global"`
		} `json:"blocks"`
	}
	const stateNotRecovered = "1"
	err := c.get(ctx, "/_cluster/state/cluster_manager_node,nodes,blocks?local=true&filter_path=cluster_uuid,cluster_manager_node,nodes.*.name,blocks.global", &state)
	members := Members{UUID: state.UUID, Nodes: map[string]string{}}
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
	var health Health
	err := c.get(ctx, "/_cluster/health?cluster_manager_timeout=5s", &health)
	return health, err
}

// LocalHealth asks the node itself.
func (c *Client) LocalHealth(ctx context.Context) (Health, error) {
	var health Health
	err := c.get(ctx, "/_cluster/health?local=true", &health)
	return health, err
}

// Flush shortens the recovery of shards after a restart.
func (c *Client) Flush(ctx context.Context) error {
	return c.Do(ctx, http.MethodPost, "/_flush?filter_path=_shards.total", nil, nil)
}

// Reroute returns once the manager has considered where shards should go.
func (c *Client) Reroute(ctx context.Context) error {
	return c.Do(ctx, http.MethodPost, "/_cluster/reroute?filter_path=acknowledged", nil, nil)
}

// VotingExclusions names the nodes that have given up their vote.
func (c *Client) VotingExclusions(ctx context.Context) ([]string, error) {
	var state struct {
		Metadata struct {
			Coordination struct {
				Exclusions []struct {
					Name string `json:"node_name"`
				} `json:"voting_config_exclusions"`
			} `json:"cluster_coordination"`
		} `json:"metadata"`
	}
	// Naming an index that cannot exist keeps the others' metadata out of it.
	err := c.get(ctx, "/_cluster/state/metadata/none*none,-*?filter_path=metadata.cluster_coordination.voting_config_exclusions", &state)
	var names []string
	for _, exclusion := range state.Metadata.Coordination.Exclusions {
		names = append(names, exclusion.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// ExcludeVotes returns once the named nodes have no vote.
func (c *Client) ExcludeVotes(ctx context.Context, names ...string) error {
	return c.Do(ctx, http.MethodPost, "/_cluster/voting_config_exclusions?timeout=20s&node_names="+url.QueryEscape(strings.Join(names, ",")), nil, nil)
}

// ClearVotingExclusions lets every node vote again.
func (c *Client) ClearVotingExclusions(ctx context.Context) error {
	return c.Do(ctx, http.MethodDelete, "/_cluster/voting_config_exclusions?wait_for_removal=false", nil, nil)
}

// DanglingIndices names the indices that nodes hold but the cluster does not know.
func (c *Client) DanglingIndices(ctx context.Context) ([]string, error) {
	var answer struct {
		Indices []struct {
			Name string `json:"index_name"`
		} `json:"dangling_indices"`
	}
	err := c.get(ctx, "/_dangling", &answer)
	var names []string
	for _, index := range answer.Indices {
		names = append(names, index.Name)
	}
	slices.Sort(names)
	return names, err
}

func (c *Client) get(ctx context.Context, path string, result any) error {
	return c.Do(ctx, http.MethodGet, path, nil, result)
}
