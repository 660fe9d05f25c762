package config

import (
	"context"
	"errors"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// A node that starts without a plugin cannot open the shards that need it, and
// the manager archives that plugin's index settings. Only a running cluster can
// tell whether there are any, so a plugin that may have some stays until one does.

// guardUnload returns what a source may unload, and why that is not all it wants.
func (s *sources) guardUnload(ctx context.Context, source plugins.Source, before []string) ([]string, error) {
	guard, guarded := source.Plugin.(plugins.Guard)
	if !guarded || len(source.Diff.Unload) == 0 {
		return source.Diff.Unload, nil
	}
	if s.Live.Cluster(ctx) == nil {
		if s.neverFormed() || slices.Equal(source.Diff.Unload, before) {
			return source.Diff.Unload, nil
		}
		return before, awaitIndices(cluster.Some(source.Diff.Unload))
	}
	err := guard.Check(ctx, source.Input, pluginCluster{s, source.Name})
	if err == nil {
		return source.Diff.Unload, nil
	}
	if refused, ok := errors.AsType[juju.Status](err); ok && refused.State == juju.StateBlocked {
		return nil, err
	}
	return before, err
}

func (s *sources) neverFormed() bool {
	return s.Peers.Shared.Cluster.Name == "" && len(s.Peers.StayingWhere(func(u peer.Unit) bool { return u.Volume == nil || u.Volume.UUID != "" })) == 0
}

// guardUninstall says why a source must go on installing what it last did.
func (s *sources) guardUninstall(ctx context.Context, name string, wanted map[string]cluster.Source) error {
	good := s.Peers.Shared.Accepted.Good
	for plugin := range good[name].Install {
		stays := s.Node.Image.Has(plugin)
		for other, source := range wanted {
			// Another source takes over only once it is accepted, which it may never be.
			stays = stays || source.Install[plugin] != "" && good[other].Install[plugin] != ""
		}
		if stays {
			continue
		}
		if err := s.checkUnused(ctx, plugin, good[name].IndexTerms); err != nil {
			return err
		}
	}
	return nil
}

// checkUnused asks the guards of an OpenSearch plugin, and looks for its terms.
func (s *sources) checkUnused(ctx context.Context, plugin string, terms []string) error {
	for _, builtin := range plugins.Builtin() {
		guard, guards := builtin.(plugins.Guard)
		if info := builtin.Info(); guards && info.Needs == plugin {
			if s.Live.Cluster(ctx) == nil {
				return awaitIndices(plugin)
			}
			// A manifest of the same name may have taken the built-in one's place.
			source, _ := s.source(info.Name)
			if err := guard.Check(ctx, source.Input, pluginCluster{s, info.Name}); err != nil {
				return err
			}
		}
	}
	if len(terms) == 0 {
		return nil
	}
	client := s.Live.Cluster(ctx)
	if client == nil {
		return awaitIndices(plugin)
	}
	indices, err := cluster.IndicesUsing(ctx, client, terms)
	switch {
	case err != nil:
		return juju.Waiting("waiting to learn whether an index needs %s: %v", plugin, err)
	case len(indices) > 0:
		return juju.Blocked("cannot remove %s while indices need it: turn it back on, or delete %s", plugin, cluster.Some(indices))
	}
	return nil
}

func awaitIndices(plugin string) error {
	return juju.Waiting("waiting for the cluster, to learn whether an index needs %s", plugin)
}
