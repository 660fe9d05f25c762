package config

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// WantedInputs returns what the leader has accepted. Until the end of an upgrade
// that is what suits the old version, so a new node adapts it.
func (p *Part) WantedInputs() node.Inputs {
	inputs := p.Peers.Shared.Inputs()
	if judged := p.Peers.Shared.Judged.Version; judged == "" || judged == p.Node.Image.Version {
		return inputs
	}
	// Changes wait, but a new version that cannot boot on the old heap would
	// have no way forward and none back.
	heap, err := node.ParseHeapSize(p.Unit.Options.HeapSize, p.Node.Image.Memory)
	if err == nil && (p.Node.Process.Failure.Run != "" || p.Node.Process.Active && p.Node.Process.Run.Boot.Inputs.Heap.MiB == heap) {
		inputs.Heap.MiB = heap
	}
	// So would one whose JDK fails or hangs on an option that it does not name.
	options, mistakes := node.ParseJVMOptions(p.Unit.Options.JVMOptions)
	if len(mistakes) == 0 && (!p.Node.Process.Up() || slices.Equal(p.Node.Process.Run.Boot.Inputs.JVMOptions, options)) {
		inputs.JVMOptions = options
	}
	return p.ForThisVersion(inputs)
}

// ForThisVersion adapts inputs that another version has accepted. Live settings
// stay out of the file, where an unknown one stops the boot: the cluster holds
// them anyway. A static one that is gone costs one failed boot, unless a plugin
// declares that.
func (p *Part) ForThisVersion(inputs node.Inputs) node.Inputs {
	inputs = inputs.Static(p.Peers.Shared.Accepted.Verdicts)
	maps.DeleteFunc(inputs.Settings, func(key string, _ setting.Value) bool {
		_, before := p.sources.manager.Declared(p.Peers.Shared.Judged.Version, key)
		_, now := p.sources.manager.Declared(p.Node.Image.Version, key)
		return before && !now
	})
	inputs.Install = maps.Clone(inputs.Install)
	for name := range inputs.Install {
		if p.Node.Image.Has(name) {
			delete(inputs.Install, name)
		} else if archive := p.sources.manager.ArchiveFor(name, p.Node.Image.Version); archive != nil {
			inputs.Install[name] = archive.SHA256()
		}
	}
	return inputs
}

// rejudgeSettings ends an upgrade: it learns what the new version makes of the
// accepted settings, and removes those that it has dropped.
func (p *Part) rejudgeSettings(ctx context.Context) error {
	judged, version := &p.Peers.Shared.Judged, p.Node.Image.Version
	switch {
	case p.Peers.Upgrading():
		return nil
	case judged.Version == "" || p.Peers.Shared.Cluster.Name == "":
		judged.Version = version
		return nil
	case judged.Version == version || p.Live.Cluster(ctx) == nil:
		return nil
	}
	return p.Live.AmidArchived(ctx, func() error {
		accepted, dropped, err := cluster.Rejudge(ctx, p.Live, p.Peers.Shared.Accepted, version)
		if err != nil {
			return fmt.Errorf("cannot check the settings against OpenSearch %s: %w", version, err)
		}
		p.Peers.Shared.Accepted, *judged = accepted, cluster.Judged{Version: version, Dropped: append(judged.Dropped, dropped...)}
		return nil
	})
}

// settingsWait reports whether the main must leave the accepted settings alone.
func (p *Part) settingsWait(ctx context.Context) bool {
	return p.Peers.Upgrading() || p.Peers.Shared.Judged.Version != p.Node.Image.Version && p.Live.Cluster(ctx) != nil
}

// leaveOutDropped takes from each source the keys that an upgrade has dropped, so
// that the source's other keys go on working. It returns those that it found.
func (s *sources) leaveOutDropped(resolution plugins.Resolution) []string {
	var found []string
	for _, key := range s.Peers.Shared.Judged.Dropped {
		for _, source := range resolution.Sources {
			if source.Diff.Settings[key] != nil {
				found = append(found, key)
			}
			delete(source.Diff.Settings, key)
		}
	}
	return slices.Compact(found)
}

// reportDropped tells of the keys that were left out. Once no source has one, it
// is forgotten, and would be refused like any unknown key.
func (s *sources) reportDropped(keys []string) {
	unsure := s.resolution.Incomplete || slices.ContainsFunc(s.resolution.Sources, func(s plugins.Source) bool { return s.State == plugins.Failed })
	if s.Unit.Leader && !unsure {
		s.Peers.Shared.Judged.Dropped = keys
	}
	if len(keys) > 0 {
		s.Report("upgrade", juju.Active("leaving out what OpenSearch %s no longer has: remove it from the options: %s", s.Node.Image.Version, cluster.Some(keys)))
	}
}
