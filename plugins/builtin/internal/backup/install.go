package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"opensearch-charm/juju"
)

// awaitPlugin waits while a node has yet to restart with the plugin that a zip
// adds. That node would fail the repository's verification.
func (p *pass) awaitPlugin(ctx context.Context) error {
	name := p.repo.store.Plugin
	if !slices.Contains(p.In.Added, name) {
		return nil
	}
	params := opensearchapi.NodesInfoParams{FilterPath: []string{"nodes.*.name", "nodes.*.plugins.name"}}
	answer, err := p.api().Nodes.Info(ctx, &opensearchapi.NodesInfoReq{Metrics: []string{"plugins"}, Params: params})
	if err != nil {
		return fmt.Errorf("cannot list the plugins of the nodes: %w", err)
	}
	var without []string
	for _, node := range answer.Nodes {
		if !slices.ContainsFunc(node.Plugins, func(plugin opensearchapi.NodesInfoPlugin) bool { return plugin.Name == name }) {
			without = append(without, node.Name)
		}
	}
	if len(without) == 0 {
		return nil
	}
	slices.Sort(without)
	return juju.Waiting("waiting for %s to be installed on %s", name, strings.Join(without, ", "))
}
