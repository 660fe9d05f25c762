package api

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// Certificate is one that a node has loaded.
type Certificate struct {
	// Layer is "http" or "transport".
	Layer  string    `json:"-"`
	Issuer string    `json:"issuer_dn"`
	End    time.Time `json:"not_after"`
}

// Certificates returns, by the name of each node, the certificate of each layer that
// ends first: the node's own, or an authority's. The plugin does not say truly when
// one begins, and opensearch-go does not have this call.
func (c *Client) Certificates(ctx context.Context) (map[string][]Certificate, error) {
	var answer struct {
		Nodes map[string]struct {
			Name   string                   `json:"name"`
			Layers map[string][]Certificate `json:"certificates"`
		} `json:"nodes"`
	}
	err := c.Do(ctx, http.MethodGet, "/_plugins/_security/api/certificates?timeout=2s", nil, &answer)
	byNode := map[string][]Certificate{}
	for _, node := range answer.Nodes {
		for _, layer := range []string{"transport", "http"} {
			if loaded := node.Layers[layer]; len(loaded) > 0 {
				first := slices.MinFunc(loaded, func(a, b Certificate) int { return a.End.Compare(b.End) })
				first.Layer = layer
				byNode[node.Name] = append(byNode[node.Name], first)
			}
		}
	}
	return byNode, err
}
