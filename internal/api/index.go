package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

// EnsureIndex creates an index, unless an index, alias or data stream has that
// name. If a template says so, it creates a data stream. It does not wait for an
// index's shards to start.
func (c *Client) EnsureIndex(ctx context.Context, name string) error {
	exists := func() error {
		_, err := c.Indices.Exists(ctx, opensearchapi.IndicesExistsReq{Indices: []string{name}})
		return err
	}
	if err := exists(); !HasStatus(err, http.StatusNotFound) {
		return err
	}
	_, err := c.Indices.Create(ctx, opensearchapi.IndicesCreateReq{Index: name, Params: opensearchapi.IndicesCreateParams{WaitForActiveShards: "0"}})
	if HasStatus(err, http.StatusBadRequest) && strings.Contains(err.Error(), "creates data streams only") {
		_, err = c.DataStream.Create(ctx, opensearchapi.DataStreamCreateReq{DataStream: name})
	}
	if err != nil && exists() == nil {
		// Somebody else was faster.
		return nil
	}
	return err
}

// BehindAlias names the indices of an alias. It returns none for any other name.
func (c *Client) BehindAlias(ctx context.Context, name string) ([]string, error) {
	resolved, err := c.Indices.Resolve(ctx, opensearchapi.IndicesResolveReq{Indices: []string{name}, Params: opensearchapi.IndicesResolveParams{ExpandWildcards: "all"}})
	if err != nil || len(resolved.Aliases) == 0 {
		return nil, err
	}
	return resolved.Aliases[0].Indices, nil
}

// AllIndices decodes the definitions of all indices, open, closed or hidden, into a
// map by their names. Settings are flat, and filter is the call's filter_path.
func (c *Client) AllIndices(ctx context.Context, result any, filter ...string) error {
	params := opensearchapi.IndicesGetParams{ExpandWildcards: "all", FlatSettings: new(true), FilterPath: filter}
	return c.Send(ctx, http.MethodGet, opensearchapi.IndicesGetReq{Indices: []string{"_all"}, Params: params}, result)
}
