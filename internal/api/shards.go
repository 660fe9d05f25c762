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
	// SearchOnly marks a search replica, which never becomes the primary.
	SearchOnly bool `json:"searchOnly"`
	// Node and Target are node ids. Target is where a relocating copy goes.
	Node   string `json:"node"`
	Target string `json:"relocating_node"`
	// Source and Unassigned are set until it has started.
	Source struct {
		Type string `json:"type"`
	} `json:"recovery_source"`
	Unassigned struct {
		Reason string `json:"reason"`
		Status string `json:"allocation_status"`
	} `json:"unassigned_info"`
}

// New reports whether the copy is a primary that has never started, and so holds no data.
func (c Copy) New() bool { return c.Source.Type == "EMPTY_STORE" }

// Sought reports whether the manager is still asking the nodes who has the copy.
func (c Copy) Sought() bool { return c.Unassigned.Status == "fetching_shard_data" }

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
	Index   string `json:"index"`
	Primary bool   `json:"primary"`
	// CanAllocate is set for an unassigned copy: "yes", "no", "throttled", ...
	CanAllocate string `json:"can_allocate"`
	Summary     string `json:"move_explanation"`
	Allocation  string `json:"allocate_explanation"`
	Nodes       []struct {
		Name     string    `json:"node_name"`
		Deciders []Decider `json:"deciders"`
	} `json:"node_allocation_decisions"`
}

// Decider is what one of the allocator's rules says of one node.
type Decider struct {
	Name        string `json:"decider"`
	Decision    string `json:"decision"`
	Explanation string `json:"explanation"`
}

// Cause names what keeps an unassigned copy so, and gives the allocator's words. It is
// a decider, or else the value of CanAllocate. That a node has another copy already
// is the cause only if it holds for all.
func (e Explanation) Cause() (name, words string) {
	if e.CanAllocate != "no" {
		return e.CanAllocate, e.Allocation
	}
	name, words = e.CanAllocate, e.Allocation
	for _, candidate := range e.Nodes {
		refusals := slices.DeleteFunc(slices.Clone(candidate.Deciders), func(d Decider) bool { return d.Decision != "NO" })
		if i := slices.IndexFunc(refusals, func(d Decider) bool { return d.Name == "same_shard" }); i >= 0 {
			name, words = refusals[i].Name, refusals[i].Explanation
		} else if len(refusals) > 0 {
			return refusals[0].Name, refusals[0].Explanation
		}
	}
	return name, words
}

// ExplainAny asks about the first copy that is unassigned.
func (c *Client) ExplainAny(ctx context.Context) (explanation Explanation, err error) {
	err = c.Send(ctx, http.MethodPost, opensearchapi.ClusterAllocationExplainReq{}, &explanation)
	return explanation, err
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
