// Package api calls OpenSearch's REST API, through opensearch-go.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/opensearch-project/opensearch-go/v4"
	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

// Caller makes calls by their path, as plugins.Cluster does.
type Caller interface {
	// Do makes one call, with body and result in JSON; either may be nil. The path
	// starts with a slash and is already escaped. An answer other than 2xx is an *Error.
	Do(ctx context.Context, method, path string, body, result any) error
}

// Client has the calls of opensearch-go, which fail as Do does, and the charm's own.
type Client struct {
	*opensearchapi.Client
	Caller
}

// New returns a client for the node at url, such as "https://host:9200".
func New(url string, transport http.RoundTripper) *Client {
	return Through(node{url, transport})
}

// Through returns a client that hands each call to caller.
func Through(caller Caller) *Client {
	return &Client{opensearchapi.NewFromClient(&opensearch.Client{Transport: performer{caller}}), caller}
}

// Send makes a request of opensearch-go's, and decodes the answer into result. It
// is for the answers of which the library's types drop or misread a part.
func (c *Client) Send(ctx context.Context, method string, request opensearch.Request, result any) error {
	var into *any
	if result != nil {
		into = &result
	}
	_, err := opensearch.Do(ctx, c.Client.Client, method, request, into)
	return err
}

// performer is a Caller as a transport of opensearch-go.
type performer struct{ Caller }

func (p performer) Perform(request *http.Request) (*http.Response, error) {
	var body any
	if request.Body != nil {
		encoded, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		body = json.RawMessage(encoded)
	}
	var answer json.RawMessage
	if err := p.Do(request.Context(), request.Method, request.URL.RequestURI(), body, &answer); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(answer))}, nil
}
