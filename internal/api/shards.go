package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

// The states of a shard copy. A relocating copy still serves where it is.
const (
	Started      = "STARTED"
	Relocating   = "RELOCATING"
	Initializing = "INITIALIZING"
	Unassigned   = "UNASSIGNED"
)

// Copy is one copy of a shard.
type Copy struct {
	Index   string `json:"index"`
	Shard   int    `json:"shard"`
	Primary bool   `json:"primary"`
	State   string `json:"state"`
	// Node and Target are node ids. Target is where a relocating copy goes.
	Node   string `json:"node"`
	Target string `json:"relocating_node"`
}

// Copies lists every copy of every shard, hidden and closed indices included.
func (c *Client) Copies(ctx context.Context) ([]Copy, error) {
	var state struct {
		Table struct {
			Indices map[string]struct {
				Shards map[string][]Copy `json:"shards"`
			} `json:"indices"`
		} `json:"routing_table"`
	}
	err := c.Send(ctx, http.MethodGet, opensearchapi.ClusterStateReq{
		Metrics: []string{"routing_table"},
		Params:  opensearchapi.ClusterStateParams{ClusterManagerTimeout: managerTimeout, FilterPath: []string{"routing_table"}},
	}, &state)
	var copies []Copy
	for _, index := range state.Table.Indices {
		for _, shard := range index.Shards {
			copies = append(copies, shard...)
		}
	}
	slices.SortStableFunc(copies, func(a, b Copy) int {
		return cmp.Or(strings.Compare(a.Index, b.Index), cmp.Compare(a.Shard, b.Shard))
	})
	return copies, err
}

// Explanation is the manager's view of where a copy can go.
type Explanation struct {
	// CanAllocate is set for an unassigned copy: "yes", "no", "throttled", ...
	CanAllocate string `json:"can_allocate"`
	Summary     string `json:"move_explanation"`
	Nodes       []struct {
		Name     string `json:"node_name"`
		Deciders []struct {
			Decision    string `json:"decision"`
			Explanation string `json:"explanation"`
		} `json:"deciders"`
	} `json:"node_allocation_decisions"`
}

// Stuck reports whether an unassigned copy has nowhere to go.
func (e Explanation) Stuck() bool {
	return e.CanAllocate == "no" || e.CanAllocate == "no_valid_shard_copy"
}

// Refusal says why the first of the given nodes that refuses the copy does so.
func (e Explanation) Refusal(nodes []string) string {
	for _, candidate := range e.Nodes {
		for _, decider := range candidate.Deciders {
			if decider.Decision == "NO" && slices.Contains(nodes, candidate.Name) {
				return candidate.Name + ": " + decider.Explanation
			}
		}
	}
	return e.Summary
}

// Explain asks why a copy is where it is. The request of opensearch-go cannot
// name the copy's node.
func (c *Client) Explain(ctx context.Context, shard Copy) (Explanation, error) {
	request := struct {
		Index   string `json:"index"`
		Shard   int    `json:"shard"`
		Primary bool   `json:"primary"`
		Node    string `json:"current_node,omitempty"`
	}{shard.Index, shard.Shard, shard.Primary, shard.Node}
	var explanation Explanation
	err := c.Do(ctx, http.MethodPost, "/_cluster/allocation/explain", request, &explanation)
	return explanation, err
}

// Recovered sums the bytes and operations that running recoveries have copied.
func (c *Client) Recovered(ctx context.Context) (int64, error) {
	params := opensearchapi.CatRecoveryParams{ActiveOnly: new(true), Bytes: "b", H: []string{"bytes_recovered", "translog_ops_recovered"}}
	answer, err := c.Cat.Recovery(ctx, &opensearchapi.CatRecoveryReq{Params: params})
	var sum int64
	for _, row := range answer.Recovery {
		copied, _ := strconv.ParseInt(row.BytesRecovered, 10, 64)
		sum += copied + int64(row.TranslogOpsRecovered)
	}
	return sum, err
}
