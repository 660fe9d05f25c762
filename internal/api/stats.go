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

// NodeStats is how pressed one node is. Its counts are since it started.
type NodeStats struct {
	Name string `json:"name"`
	JVM  struct {
		Mem struct {
			HeapPercent int `json:"heap_used_percent"`
		} `json:"mem"`
	} `json:"jvm"`
	FS struct {
		Total struct {
			Size      int64 `json:"total_in_bytes"`
			Available int64 `json:"available_in_bytes"`
		} `json:"total"`
	} `json:"fs"`
	Breakers map[string]struct {
		Tripped int64 `json:"tripped"`
	} `json:"breakers"`
	Pools map[string]struct {
		Rejected int64 `json:"rejected"`
	} `json:"thread_pool"`
}

// Stats asks every node, and returns those that answer soon, by name.
func (c *Client) Stats(ctx context.Context) ([]NodeStats, error) {
	var answer struct {
		Nodes map[string]NodeStats `json:"nodes"`
	}
	err := c.Send(ctx, http.MethodGet, opensearchapi.NodesStatsReq{
		Metric: []string{"jvm", "fs", "breaker", "thread_pool"}, Params: opensearchapi.NodesStatsParams{Timeout: 2 * time.Second},
	}, &answer)
	return slices.SortedFunc(maps.Values(answer.Nodes), func(a, b NodeStats) int { return strings.Compare(a.Name, b.Name) }), err
}

// RunningSnapshots names the snapshots that are being made.
func (c *Client) RunningSnapshots(ctx context.Context) ([]string, error) {
	var state struct {
		Snapshots struct {
			Snapshots []struct {
				Name string `json:"snapshot"`
			} `json:"snapshots"`
		} `json:"snapshots"`
	}
	// The snapshot API would ask every data node.
	err := c.Send(ctx, http.MethodGet, opensearchapi.ClusterStateReq{
		Metrics: []string{"customs"},
		Params:  opensearchapi.ClusterStateParams{ClusterManagerTimeout: managerTimeout, FilterPath: []string{"snapshots.snapshots.snapshot"}},
	}, &state)
	var names []string
	for _, snapshot := range state.Snapshots.Snapshots {
		names = append(names, snapshot.Name)
	}
	return names, err
}
