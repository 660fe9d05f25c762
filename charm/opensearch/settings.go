package opensearch

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// archivedNotice is how long the status tells of archived settings.
const archivedNotice = 24 * time.Hour

// applySettings makes the cluster-wide API call, and publishes its verdict for
// every unit to write into its files. With no cluster to ask, it publishes the
// wish itself, so that the next node to start has it.
func (o *operator) applySettings(ctx context.Context) error {
	if o.settingsWait(ctx) {
		return nil
	}
	wanted, faults := o.wantedSources(ctx)
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		o.Report(name, faults[name])
	}
	if o.cluster(ctx) == nil {
		o.shared.Accepted = o.shared.Accepted.Unjudged(wanted)
		return nil
	}
	wish := cluster.Wish{Sources: wanted, Installing: o.installing(wanted), Booted: o.bootedKeys(), Default: o.declaredDefault}
	applied, err := cluster.ApplySettings(ctx, &o.view, o.shared.Accepted, wish)
	if err != nil {
		return err
	}
	o.shared.Accepted = applied.Accepted
	o.noteArchived(applied.Archived)
	return nil
}

// installing names the sources whose plugin some running node has yet to load. A
// node that is down loads it when it starts.
func (o *operator) installing(wanted map[string]cluster.Source) map[string]bool {
	zips := cluster.Accepted{Good: wanted}.Inputs().Install
	installing := map[string]bool{}
	for _, source := range o.resolution.Sources {
		if source.Plugin == nil {
			continue
		}
		needs := source.Plugin.Info().Needs
		digest, fromZip := zips[needs]
		installing[source.Name] = len(o.stayingWhere(func(u peer.Unit) bool {
			return slices.Contains(u.Unloaded, needs) || fromZip && u.Up && !slices.Contains(u.Installed, digest)
		})) > 0
	}
	maps.DeleteFunc(installing, func(_ string, is bool) bool { return !is })
	return installing
}

func (o *operator) noteArchived(keys []string) {
	if len(keys) > 0 {
		o.Juju.Logf(juju.Warning, "cleared settings that this OpenSearch does not know: %s", strings.Join(keys, ", "))
		o.shared.Archived = peer.Archived{Keys: keys, At: o.now().UTC()}
	}
}

func (o *operator) bootedKeys() map[string]bool {
	booted := map[string]bool{}
	for _, unit := range o.everyUnit() {
		for _, key := range o.report(unit).Booted {
			booted[key] = true
		}
	}
	return booted
}

func (o *operator) declaredDefault(key string) *setting.Value {
	if declared, ok := o.manager.Declared(o.image.Version, key); ok && declared.Kind == plugins.Dynamic {
		return declared.Default
	}
	return nil
}

// wantedSources returns what each source wants, or last wanted if it has failed.
// The faults say, by source, why a plugin cannot be installed or taken away.
func (o *operator) wantedSources(ctx context.Context) (wanted map[string]cluster.Source, faults map[string]error) {
	last := o.shared.Accepted
	wanted, faults = map[string]cluster.Source{}, map[string]error{}
	held := map[string]cluster.Source{}
	for _, name := range last.Names() {
		if o.keepsLastGood(name) {
			held[name] = last.Source(name)
		}
	}
	for _, source := range o.resolution.Sources {
		if o.keepsLastGood(source.Name) {
			continue
		}
		wish, before := sourceOf(source.Diff), last.Source(source.Name)
		if archive := source.Diff.Install; archive != nil && !maps.Equal(wish.Install, before.Install) {
			if err := archive.Verify(o.image.Version); err != nil {
				held[source.Name], faults[source.Name] = before, err
				continue
			}
		}
		var err error
		if wish.Unload, err = o.guardUnload(ctx, source, before.Unload); err != nil {
			faults[source.Name] = err
		}
		wanted[source.Name] = wish
	}
	maps.Copy(wanted, held)
	for _, name := range last.Names() {
		if err := o.guardUninstall(ctx, name, wanted); err != nil {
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

// reportSettings shows the leader's verdicts on every unit.
func (o *operator) reportSettings(context.Context) error {
	accepted := o.shared.Accepted
	for _, source := range o.resolution.Sources {
		wish, refusal := sourceOf(source.Diff), accepted.Refused[source.Name]
		_, unjudged := accepted.Pending[source.Name]
		switch {
		case source.State == plugins.Failed:
		case refusal.Digest == wish.Digest():
			o.Report(source.Name, juju.Blocked("OpenSearch refuses it, so its last good settings stay; correct it: %s", refusal.Reason))
		case o.view.joined && unjudged:
			o.Report(source.Name, juju.Maintenance("waiting for the leader to apply the settings"))
		}
	}
	if archived := o.shared.Archived; o.now().Before(archived.At.Add(archivedNotice)) {
		o.wakeBy(archived.At.Add(archivedNotice))
		return juju.Active("cleared settings that this OpenSearch does not know: %s", cluster.Some(archived.Keys))
	}
	return nil
}
