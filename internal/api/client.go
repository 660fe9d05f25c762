// Package api is the part of OpenSearch's REST API that the charm uses.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	defaultTimeout = 30 * time.Second
	maxAnswer      = 256 << 20
)

// ErrUnreachable is the cause of a call that the node did not answer.
var ErrUnreachable = errors.New("no answer")

// Client calls one node.
type Client struct {
	url       string
	transport http.RoundTripper
}

// New returns a client for the node at url, such as "https://host:9200".
func New(url string, transport http.RoundTripper) *Client {
	return &Client{url: url, transport: transport}
}

// Do makes one call, with body and result in JSON; either may be nil. The path
// starts with a slash and is already escaped. An answer other than 2xx is an
// *Error. The call ends at ctx's deadline, or after 30 seconds if it has none.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	var payload io.Reader = http.NoBody
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return fmt.Errorf("cannot encode %s %s: %w", method, path, err)
		}
		payload = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, payload)
	if err != nil {
		return fmt.Errorf("cannot build %s %s: %w", method, path, err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%w to %s %s: %w", ErrUnreachable, method, request.URL.Path, err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return fmt.Errorf("%w to %s %s: %w", ErrUnreachable, method, request.URL.Path, err)
	}
	if response.StatusCode/100 != 2 {
		return parseError(response.StatusCode, answer)
	}
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(answer, result); err != nil {
		return fmt.Errorf("cannot decode the answer to %s %s: %w", method, request.URL.Path, err)
	}
	return nil
}
