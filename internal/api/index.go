package api

import (
	"context"
	"net/http"
	"net/url"
)

// EnsureIndex creates an index, unless an index, alias or data stream has that
// name. It does not wait for the shards to start.
func (c *Client) EnsureIndex(ctx context.Context, name string) error {
	path := "/" + url.PathEscape(name)
	if err := c.Do(ctx, http.MethodHead, path, nil, nil); !HasStatus(err, http.StatusNotFound) {
		return err
	}
	err := c.Do(ctx, http.MethodPut, path+"?wait_for_active_shards=0", nil, nil)
	if err != nil && c.Do(ctx, http.MethodHead, path, nil, nil) == nil {
		// Somebody else was faster.
		return nil
	}
	return err
}
