package opensearch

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

// wantedInputs returns what the leader has accepted. Until the end of an upgrade
// that is what suits the old version, so a new node adapts it.
func (o *operator) wantedInputs() node.Inputs {
	inputs := o.shared.Inputs()
	if judged := o.shared.Judged.Version; judged == "" || judged == o.image.Version {
		return inputs
	}
	// Changes wait, but a new version that cannot boot on the old heap would
	// have no way forward and none back.
	heap, err := node.ParseHeapSize(o.options.HeapSize, o.image.Memory)
	if err == nil && (o.process.failure.Run != "" || o.process.active && o.process.run.Boot.Inputs.Heap.MiB == heap) {
		inputs.Heap.MiB = heap
	}
	return o.forThisVersion(inputs)
}

// forThisVersion adapts inputs that another version has accepted. Live settings
// stay out of the file, where an unknown one stops the boot: the cluster holds
// them anyway. A static one that is gone costs one failed boot, unless a plugin
// declares that.
func (o *operator) forThisVersion(inputs node.Inputs) node.Inputs {
	inputs = inputs.Static(o.shared.Accepted.Verdicts)
	maps.DeleteFunc(inputs.Settings, func(key string, _ setting.Value) bool {
		_, before := o.manager.Declared(o.shared.Judged.Version, key)
		_, now := o.manager.Declared(o.image.Version, key)
		return before && !now
	})
	inputs.Install = maps.Clone(inputs.Install)
	for name := range inputs.Install {
		if o.image.Has(name) {
			delete(inputs.Install, name)
		} else if archive := o.manager.ArchiveFor(name, o.image.Version); archive != nil {
			inputs.Install[name] = archive.SHA256()
		}
	}
	return inputs
}

// rejudgeSettings ends an upgrade: it learns what the new version makes of the
// accepted settings, and removes those that it has dropped.
func (o *operator) rejudgeSettings(ctx context.Context) error {
	judged, version := &o.shared.Judged, o.image.Version
	switch {
	case judged.Version == "" || o.shared.Cluster.Name == "":
		judged.Version = version
		return nil
	case judged.Version == version || o.cluster(ctx) == nil:
		return nil
	}
	return o.amidArchived(ctx, func() error {
		accepted, dropped, err := cluster.Rejudge(ctx, &o.view, o.shared.Accepted, version)
		if err != nil {
			return fmt.Errorf("cannot check the settings against OpenSearch %s: %w", version, err)
		}
		o.shared.Accepted, *judged = accepted, cluster.Judged{Version: version, Dropped: append(judged.Dropped, dropped...)}
		return nil
	})
}

// settingsWait reports whether the main must leave the accepted settings alone.
func (o *operator) settingsWait(ctx context.Context) bool {
	return o.upgrading() || o.shared.Judged.Version != o.image.Version && o.cluster(ctx) != nil
}

// leaveOutDropped takes from each source the keys that an upgrade has dropped, so
// that the source's other keys go on working. It returns those that it found.
func (o *operator) leaveOutDropped(resolution plugins.Resolution) []string {
	var found []string
	for _, key := range o.shared.Judged.Dropped {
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
func (o *operator) reportDropped(keys []string) {
	unsure := o.resolution.Incomplete || slices.ContainsFunc(o.resolution.Sources, func(s plugins.Source) bool { return s.State == plugins.Failed })
	if o.leader && !unsure {
		o.shared.Judged.Dropped = keys
	}
	if len(keys) > 0 {
		o.Report("upgrade", juju.Active("OpenSearch %s no longer has %s, which is left out: remove it from the options", o.image.Version, cluster.Some(keys)))
	}
}
