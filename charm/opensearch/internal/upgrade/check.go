package upgrade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// preUpgradeCheck is the pre-upgrade-check action. Juju's client exits 0 when an
// action fails, so a refresh may well follow a refusal. That is why a refusal
// puts the partition above every pod, until its cause has gone or refusalLasts.
func (p *Part) preUpgradeCheck(ctx context.Context) (map[string]string, error) {
	var params struct {
		SameMajor bool `json:"same-major"`
	}
	if err := errors.Join(p.Juju.ActionParams(&params), p.Unit.RequireLeader()); err != nil {
		return nil, err
	}
	refusal := p.needs.Read(ctx)
	if !p.Peers.Joined {
		return nil, refusal
	}
	if p.Peers.Upgrade().Running() || p.Peers.MixedBuilds() {
		return nil, errors.New("an upgrade is in progress: see juju status; a refresh back needs no check")
	}
	set, err := p.set.read(ctx)
	if refusal == nil {
		refusal = p.check(ctx, params.SameMajor)
	}
	app, highest := p.Juju.Unit.App(), p.Peers.Highest()
	if untrusted(err) {
		err = fmt.Errorf("without trust the pace of the upgrade cannot be guaranteed: "+
			"Kubernetes would replace every pod, with no pause and no wait for shards; run juju trust %s --scope=cluster, and then this action again", app)
	}
	if err == nil && set.Status.CurrentRevision != set.Status.UpdateRevision {
		// The partition must stay: a pod below it is re-created from the current revision.
		err = errors.New("the last refresh has not reached every pod, or one is not ready: try again when it has")
	}
	if err != nil {
		return nil, errors.Join(refusal, err)
	}

	upgrade := cluster.Upgrade{Prepared: set.Status.UpdateRevision, Refused: refusal != nil, SameMajor: params.SameMajor, CheckedAt: p.Now().Unix()}
	rollout := cluster.Rollout{Revision: upgrade.Prepared, Partition: set.Partition(), Pods: []cluster.Pod{{Ordinal: highest.Number()}}}
	if err := p.set.setPartition(ctx, rollout, upgrade.RestingPartition(rollout)); err != nil {
		return nil, errors.Join(refusal, err)
	}
	p.Peers.Shared.Upgrade = upgrade
	if refusal != nil {
		p.Alarm.Wake()
		return nil, errors.Join(refusal, p.Unit.SavePeers(ctx))
	}
	p.Live.Flush(ctx)
	result := fmt.Sprintf("ready: make a backup, then run juju refresh %s", app)
	if len(p.Peers.Goal.Staying) > 1 && p.pause() != cluster.PauseNone {
		result += fmt.Sprintf("; it will replace %s only, until you run resume-upgrade", highest)
	}
	return map[string]string{"result": result}, p.Unit.SavePeers(ctx)
}

// check returns every reason not to begin a refresh.
func (p *Part) check(ctx context.Context, sameMajor bool) error {
	_, err := cluster.ParsePause(p.Unit.Options.Pause)
	reasons := []error{err}
	if apps := p.Peers.UpgradingApps(); len(apps) > 0 {
		reasons = append(reasons, fmt.Errorf("%s is being upgraded: let that end first", cluster.Some(apps)))
	}
	if p.Peers.Shared.Turn != nil || !p.Peers.Upgrading() && len(p.Peers.StayingWhere(func(u peer.Unit) bool { return u.Restarting != "" })) > 0 {
		reasons = append(reasons, errors.New("a rolling restart is in progress: let it end first"))
	}
	blocker, _, err := p.upgradeBlocker(ctx, cluster.Pod{Name: p.Peers.Highest().Pod()})
	if blocker != "" {
		err = fmt.Errorf("the cluster is not ready to lose a node: %s", blocker)
	}
	reasons = append(reasons, err)
	indices, err := p.unfitIndices(ctx, sameMajor)
	if len(indices) > 0 {
		err = fmt.Errorf("OpenSearch 3 has removed k-NN settings of %s: reindex into indices that have them in the field's mapping, "+
			"or give same-major=true for a refresh within 2.x", strings.Join(indices, ", "))
	}
	return errors.Join(append(reasons, err)...)
}

// removedIndexSettings are those that the k-NN of 2.x has and that of 3.0 has not.
// All are fixed when an index is created.
var removedIndexSettings = []string{"index.knn.algo_param.ef_construction", "index.knn.algo_param.m", "index.knn.space_type"}

// unfitIndices names the indices with such settings, each with its own.
func (p *Part) unfitIndices(ctx context.Context, sameMajor bool) ([]string, error) {
	if sameMajor || !strings.HasPrefix(p.Node.Image.Version, "2.") || p.Live.Cluster(ctx) == nil {
		return nil, nil
	}
	var indices map[string]struct{ Settings map[string]json.RawMessage }
	if err := p.Live.Client.AllIndices(ctx, &indices, "*.settings.*knn*"); err != nil {
		return nil, fmt.Errorf("cannot read the settings of the indices: %w", err)
	}
	var unfit []string
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		keys := slices.DeleteFunc(slices.Clone(removedIndexSettings), func(key string) bool { return indices[name].Settings[key] == nil })
		if len(keys) > 0 {
			unfit = append(unfit, fmt.Sprintf("%s (%s)", name, strings.Join(keys, ", ")))
		}
	}
	return unfit, nil
}

// refusalLasts is how long a refusal holds a refresh that has not come yet. While it
// does, an upgrade depends on the old pods alone.
const refusalLasts = time.Hour

// rest keeps the partition where it belongs between refreshes.
func (p *Part) rest(ctx context.Context, rollout cluster.Rollout) error {
	upgrade := &p.Peers.Shared.Upgrade
	if upgrade.Refused {
		if p.Now().Sub(time.Unix(upgrade.CheckedAt, 0)) >= refusalLasts || p.check(ctx, upgrade.SameMajor) == nil {
			*upgrade = cluster.Upgrade{}
		} else {
			// Neither the cure nor a refresh that replaces no pod sends an event.
			const every = 2 * time.Minute
			p.Unit.WakeBy(p.Now().Truncate(every).Add(every))
			p.Report("upgrade", juju.Active("a refresh would wait: run pre-upgrade-check to see why"))
		}
	}
	return p.set.setPartition(ctx, rollout, upgrade.RestingPartition(rollout))
}
