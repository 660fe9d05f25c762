package backup

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

// awaitPlugin waits while a node has yet to restart with the plugin that a zip
// adds. That node would fail the repository's verification.
func (p *pass) awaitPlugin(ctx context.Context) error {
	name := p.repo.store.Plugin
	if !slices.Contains(p.In.Added, name) {
		return nil
	}
	type plugin struct {
		Name string `json:"name"`
	}
	var answer struct {
		Nodes map[string]struct {
			Name    string   `json:"name"`
			Plugins []plugin `json:"plugins"`
		} `json:"nodes"`
	}
	if err := p.Cluster.Do(ctx, http.MethodGet, "/_nodes/plugins?filter_path=nodes.*.name,nodes.*.plugins.name", nil, &answer); err != nil {
		return fmt.Errorf("cannot list the plugins of the nodes: %w", err)
	}
	var without []string
	for _, node := range answer.Nodes {
		if !slices.Contains(node.Plugins, plugin{name}) {
			without = append(without, node.Name)
		}
	}
	if len(without) == 0 {
		return nil
	}
	slices.Sort(without)
	return juju.Waiting("waiting for %s to be installed on %s", name, strings.Join(without, ", "))
}
