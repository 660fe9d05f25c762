package opensearch

import (
	"context"
	"errors"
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
	up := o.cluster(ctx) != nil
	wish := cluster.Wish{Sources: o.wantedSources(ctx, up), Installing: map[string]bool{}, Booted: o.bootedKeys(), Default: o.declaredDefault}
	if !up {
		o.shared.Accepted = o.shared.Accepted.Unjudged(wish.Sources)
		return nil
	}
	for name, source := range wish.Sources {
		for _, digest := range source.Install {
			if len(o.stayingWhere(func(u peer.Unit) bool { return !slices.Contains(u.Installed, digest) })) > 0 {
				wish.Installing[name] = true
			}
		}
	}
	for _, source := range o.resolution.Sources {
		lacks := func(u peer.Unit) bool { return slices.Contains(u.Unloaded, source.Plugin.Info().Needs) }
		if source.Plugin != nil && len(o.stayingWhere(lacks)) > 0 {
			wish.Installing[source.Name] = true
		}
	}
	applied, err := cluster.ApplySettings(ctx, &o.view, o.shared.Accepted, wish)
	if err != nil {
		return err
	}
	o.shared.Accepted = applied.Accepted
	o.noteArchived(applied.Archived)
	return nil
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
func (o *operator) wantedSources(ctx context.Context, up bool) map[string]cluster.Source {
	last := o.shared.Accepted
	wanted := map[string]cluster.Source{}
	for _, name := range last.Names() {
		if o.keepsLastGood(name) {
			wanted[name] = last.Source(name)
		}
	}
	for _, source := range o.resolution.Sources {
		if o.keepsLastGood(source.Name) {
			continue
		}
		wish, before := sourceOf(source.Diff), last.Source(source.Name)
		if archive := source.Diff.Install; archive != nil && !maps.Equal(wish.Install, before.Install) {
			if err := archive.Verify(o.image.Version); err != nil {
				o.Report(source.Name, asBlocked(err))
				wanted[source.Name] = before
				continue
			}
		}
		if guard, ok := source.Plugin.(plugins.Guard); ok && len(wish.Unload) > 0 {
			wish.Unload = o.guardUnload(ctx, guard, source, before.Unload, up)
		}
		wanted[source.Name] = wish
	}
	return wanted
}

// guardUnload returns what a source may unload. Only a running cluster can tell
// whether an index needs a plugin, unless there has never been one.
func (o *operator) guardUnload(ctx context.Context, guard plugins.Guard, source plugins.Source, before []string, up bool) []string {
	if !up {
		if o.shared.Cluster.Name == "" && len(o.stayingWhere(func(u peer.Unit) bool { return u.Volume == nil || u.Volume.UUID != "" })) == 0 {
			return source.Diff.Unload
		}
		return before
	}
	err := guard.Check(ctx, source.Input, pluginCluster{o, source.Name})
	if err == nil {
		return source.Diff.Unload
	}
	o.Report(source.Name, err)
	if refused := (juju.Status{}); errors.As(err, &refused) && refused.State == juju.StateBlocked {
		return nil
	}
	return before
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
