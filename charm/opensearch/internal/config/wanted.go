package config

import (
	"context"
	"maps"
	"slices"

	"opensearch-charm/internal/catalog"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/setting"
	"opensearch-charm/plugins"
)

// installing names the sources whose plugin some running node has yet to load. A
// node that is down loads it when it starts.
func (s *sources) installing(wanted map[string]cluster.Source) map[string]bool {
	zips := cluster.Accepted{Good: wanted}.Inputs().Install
	installing := map[string]bool{}
	for _, source := range s.resolution.Sources {
		if source.Plugin == nil {
			continue
		}
		needs := source.Plugin.Info().Needs
		digest, fromZip := zips[needs]
		installing[source.Name] = len(s.Peers.StayingWhere(func(u peer.Unit) bool {
			return slices.Contains(u.Unloaded, needs) || fromZip && u.Up && !slices.Contains(u.Installed, digest)
		})) > 0
	}
	maps.DeleteFunc(installing, func(_ string, is bool) bool { return !is })
	return installing
}

// knownDefault returns the default of a dynamic key without asking a node, or nil.
func (s *sources) knownDefault(key string) *setting.Value {
	if declared, ok := s.manager.Declared(s.Node.Image.Version, key); ok && declared.Kind == plugins.Dynamic {
		return declared.Default
	}
	return catalog.Lookup(s.Node.Image.Version, key).Default
}

// wantedSources returns what each source wants, or last wanted if it has failed.
// The faults say, by source, why a plugin cannot be installed or taken away.
func (s *sources) wantedSources(ctx context.Context) (wanted map[string]cluster.Source, faults map[string]error) {
	last := s.Peers.Shared.Accepted
	wanted, faults = map[string]cluster.Source{}, map[string]error{}
	held := map[string]cluster.Source{}
	for _, name := range last.Names() {
		if s.keepsLastGood(name) {
			held[name] = last.Source(name)
		}
	}
	for _, source := range s.resolution.Sources {
		if s.keepsLastGood(source.Name) {
			continue
		}
		asked, before := sourceOf(source.Diff), last.Source(source.Name)
		if archive := source.Diff.Install; archive != nil && !maps.Equal(asked.Install, before.Install) {
			if err := archive.Verify(s.Node.Image.Version); err != nil {
				held[source.Name], faults[source.Name] = before, err
				continue
			}
		}
		var err error
		if asked.Unload, err = s.guardUnload(ctx, source, before.Unload); err != nil {
			faults[source.Name] = err
		}
		wanted[source.Name] = asked
	}
	maps.Copy(wanted, held)
	wantAwareness(ctx, s.Base, wanted)
	for _, name := range last.Names() {
		if err := s.guardUninstall(ctx, name, wanted); err != nil {
			held[name], faults[name] = last.Good[name], err
		}
	}

	// No key may have two values, so a source that is held gives way.
	settings := last.Inputs().Settings
	for name, source := range wanted {
		if _, isHeld := held[name]; !isHeld {
			maps.Copy(settings, source.Settings)
		}
	}
	for name, source := range held {
		wanted[name] = source.Yielding(settings)
	}
	return wanted, faults
}

func sourceOf(diff plugins.Diff) cluster.Source {
	source := cluster.Source{Settings: setting.Map{}, Unload: diff.Unload}
	for key, value := range diff.Settings {
		if value != nil {
			source.Settings[key] = *value
		}
	}
	if diff.Install != nil {
		source.Install = map[string]string{diff.Install.Name(): diff.Install.SHA256()}
		source.IndexTerms = diff.Install.IndexTerms()
	}
	return source
}
