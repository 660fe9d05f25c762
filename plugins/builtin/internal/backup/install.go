package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// requirePlugin holds back a store's keys, which would stop a node that starts without the plugin.
func requirePlugin(in plugins.Input, name string) error {
	switch {
	case in.Has(name), slices.Contains(in.Added, name):
		return nil
	case slices.Contains(in.Offered, name):
		return juju.Waiting("waiting for the nodes to install %s", name)
	}
	return juju.Blocked("the image has no %s plugin: add it with the plugins resource, or use an image that has it", name).UntilEvent()
}

// awaitPlugin waits while a node has yet to restart with the plugin that a zip
// adds. That node would fail the repository's verification.
func (p *pass) awaitPlugin(ctx context.Context) error {
	name := p.repo.store.Plugin
	if !slices.Contains(p.In.Added, name) {
		return nil
	}
	without, err := p.nodesWithout(ctx, name)
	if len(without) == 0 {
		return err
	}
	return juju.Waiting("waiting for %s to be installed on %s", name, cluster.Some(without))
}

// blameNodes looks behind a refusal for nodes without the plugin, as those of a member with another image may be.
func (p *pass) blameNodes(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*refusal](err); !ok {
		return err
	}
	name := p.repo.store.Plugin
	// If they cannot be listed, the refusal stands.
	if without, _ := p.nodesWithout(ctx, name); len(without) > 0 {
		return juju.Blocked("some nodes have no %s plugin: add it with their plugins resource: %s", name, cluster.Some(without))
	}
	return err
}

func (p *pass) nodesWithout(ctx context.Context, name string) ([]string, error) {
	params := opensearchapi.NodesInfoParams{FilterPath: []string{"nodes.*.name", "nodes.*.plugins.name"}}
	answer, err := p.api().Nodes.Info(ctx, &opensearchapi.NodesInfoReq{Metrics: []string{"plugins"}, Params: params})
	if err != nil {
		return nil, fmt.Errorf("cannot list the plugins of the nodes: %w", err)
	}
	var without []string
	for _, node := range answer.Nodes {
		if !slices.ContainsFunc(node.Plugins, func(plugin opensearchapi.NodesInfoPlugin) bool { return plugin.Name == name }) {
			without = append(without, node.Name)
		}
	}
	slices.Sort(without)
	return without, nil
}
