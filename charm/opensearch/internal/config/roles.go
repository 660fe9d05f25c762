package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/charm/opensearch/internal/live"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// checkRoles refuses to drop a role that the nodes may be using. Every node of
// the application has the same roles, so none would be left to take over.
func (p *Part) checkRoles(ctx context.Context) (node.Roles, error) {
	const instead = "; to move it to another application, integrate that one and remove this"
	text, had, started := p.Unit.Options.Roles, p.Peers.Shared.Roles, p.Peers.Shared.Cluster.Name != ""
	if started && had.Warm() {
		var reworded bool
		if text, reworded = node.RewordWarm(text, p.Node.Image.Version); reworded && !p.Peers.Upgrading() {
			p.Report("config", juju.Active("roles: write %s, which is this version's name for the role that these nodes have", node.WarmRole(p.Node.Image.Version)))
		}
	}
	roles, err := node.ParseRoles(text, p.Node.Image)
	switch {
	case err != nil:
		return nil, err
	case !roles.Manager() && (started && had.Manager() || !p.Peers.Shared.Fleet.Member):
		return nil, errors.New("no node could be elected: add cluster_manager" + instead)
	case !roles.Data() && started && had.Data():
		return nil, errors.New("no node would be left to hold the shards: add data" + instead)
	case started && had.Warm() && !roles.Warm():
		return roles, checkUnused(ctx, p.Live, node.WarmRole(p.Node.Image.Version), indexUses.warm)
	case started && had.Search() && !roles.Search():
		return roles, checkUnused(ctx, p.Live, "search", indexUses.search)
	}
	return roles, nil
}

// indexUses are the settings by which an index needs a node with a special role.
type indexUses struct {
	Store          string `json:"index.store.type"`
	Warm           string `json:"index.warm"`
	SearchReplicas string `json:"index.number_of_search_replicas"`
}

func (u indexUses) warm() bool   { return u.Store == "remote_snapshot" || u.Warm == "true" }
func (u indexUses) search() bool { return u.SearchReplicas != "" && u.SearchReplicas != "0" }

// inUseError is a refusal that may end with no event.
type inUseError struct{ error }

// checkUnused lets a role go while no index needs it. A node does not start on
// what it has kept for a role that it has lost.
func checkUnused(ctx context.Context, view *live.View, role string, needs func(indexUses) bool) error {
	if view.Cluster(ctx) == nil {
		return inUseError{fmt.Errorf("no node can tell whether an index needs %s: add it again, or wait", role)}
	}
	var indices map[string]struct{ Settings indexUses }
	if err := view.Client.AllIndices(ctx, &indices, "*.settings.*store*", "*.settings.*warm", "*.settings.*search_replicas"); err != nil {
		return inUseError{fmt.Errorf("cannot tell whether an index needs %s: %w", role, err)}
	}
	needy := slices.DeleteFunc(slices.Sorted(maps.Keys(indices)), func(name string) bool { return !needs(indices[name].Settings) })
	if len(needy) > 0 {
		return inUseError{fmt.Errorf("indices need %s: add it again, or delete them: %s", role, cluster.Some(needy))}
	}
	return nil
}
