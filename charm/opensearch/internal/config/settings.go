package config

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"opensearch-charm/internal/catalog"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// shareRejection passes one node's failure on to all. It travels in the same
// databag as the next turn, so no unit can get the turn without hearing of it.
func (p *Part) shareRejection(context.Context) error {
	wanted, verdicts := p.Peers.Shared.Inputs(), p.Peers.Shared.Accepted.Verdicts
	if p.Peers.Shared.Rejected.Covers(wanted, p.Files.Epoch(), verdicts) {
		return nil
	}
	p.Peers.Shared.Rejected = nil
	for _, unit := range p.Peers.EveryUnit() {
		if rejected := p.Peers.Of(unit).Rejected.For(wanted); rejected.Covers(wanted, p.Files.Epoch(), verdicts) {
			p.Peers.Shared.Rejected = rejected
			// This unit has written its files already.
			p.Unit.WakeNow = true
			break
		}
	}
	return nil
}

// archivedNotice is how long the status tells of archived settings.
const archivedNotice = 24 * time.Hour

// applySettings makes the cluster-wide API call, and publishes its verdict for
// every unit to write into its files. With no cluster to ask, it publishes the
// wanted sources as they are, so that the next node to start has it.
func (p *Part) applySettings(ctx context.Context) error {
	if p.settingsWait(ctx) {
		return nil
	}
	wanted, faults := p.sources.wantedSources(ctx)
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		p.Report(name, faults[name])
	}
	later := p.holdBack(ctx, wanted)
	if later {
		p.Report("settings", juju.Maintenance("waiting for the security index, to apply the settings that could keep it from being made"))
	}
	// A cluster on kept volumes may have those in force, which must stay.
	if later || p.Live.Cluster(ctx) == nil {
		p.Peers.Shared.Accepted = p.Peers.Shared.Accepted.Unjudged(wanted)
		return nil
	}
	all := cluster.Wanted{Sources: wanted, Installing: p.sources.installing(wanted), Booted: p.Peers.BootedKeys(), Default: p.sources.knownDefault}
	applied, err := cluster.ApplySettings(ctx, p.Live, p.Peers.Shared.Accepted, all)
	if err != nil {
		return err
	}
	p.Peers.Shared.Accepted = applied.Accepted
	p.Live.NoteArchived(applied.Archived)
	return nil
}

// reportSettings shows the leader's verdicts on every unit.
func (p *Part) reportSettings(ctx context.Context) error {
	accepted := p.Peers.Shared.Accepted
	for _, source := range p.sources.resolution.Sources {
		asked, refusal := sourceOf(source.Diff), accepted.Refused[source.Name]
		_, unjudged := accepted.Pending[source.Name]
		switch {
		case source.State == plugins.Failed:
			p.sources.reportRefusals(ctx, source, "")
		case refusal.Digest == asked.Digest():
			p.sources.reportRefusals(ctx, source, refusal.Reason)
		case p.Live.Joined && unjudged:
			p.Report(source.Name, juju.Maintenance("waiting for the leader to apply the settings"))
		}
	}
	if archived := p.Peers.Shared.Archived; p.Now().Before(archived.At.Add(archivedNotice)) {
		p.Unit.WakeBy(archived.At.Add(archivedNotice))
		return juju.Active("cleared settings that this OpenSearch does not know: %s", cluster.Some(archived.Keys))
	}
	return nil
}

// holdBack takes out the dynamic settings by which a new cluster could refuse to
// make or place its security index, until it has. It reports whether there are any.
// Those of the disk stay, since the index may need them.
func (p *Part) holdBack(ctx context.Context, wanted map[string]cluster.Source) bool {
	if p.Peers.Shared.AdminReady {
		return false
	}
	// A node that will not say may need the very change that is waiting.
	if client, _ := p.Live.SecuredCluster(ctx); client != nil {
		return false
	}
	later := false
	for _, source := range wanted {
		maps.DeleteFunc(source.Settings, func(key string, _ setting.Value) bool {
			risky := slices.ContainsFunc([]string{"cluster.blocks.", "cluster.routing.", "cluster.max_shards_per_node"}, func(prefix string) bool {
				return strings.HasPrefix(key, prefix)
			}) && !strings.Contains(key, ".disk.") && catalog.Lookup(p.Node.Image.Version, key).Verdict == setting.Dynamic
			later = later || risky
			return risky
		})
	}
	return later
}
