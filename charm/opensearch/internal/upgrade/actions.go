package upgrade

import (
	"context"
	"errors"
	"fmt"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// observeAsLeader begins an action of the leader.
func (p *Part) observeAsLeader(ctx context.Context) error {
	if err := p.Unit.RequireLeader(); err != nil {
		return err
	}
	return p.needs.Read(ctx)
}

// preUpgradeCheck is the pre-upgrade-check action.
func (p *Part) preUpgradeCheck(ctx context.Context) (map[string]string, error) {
	if err := p.observeAsLeader(ctx); err != nil {
		return nil, err
	}
	app, highest := p.Juju.Unit.App(), p.Peers.Goal.Staying[len(p.Peers.Goal.Staying)-1]
	switch {
	case p.Peers.Shared.Upgrade.Running() || p.Peers.MixedBuilds():
		return nil, errors.New("an upgrade is in progress: see juju status; a refresh back needs no check")
	case len(p.Peers.UpgradingApps()) > 0:
		return nil, fmt.Errorf("%s is being upgraded: let that end first", cluster.Some(p.Peers.UpgradingApps()))
	case p.Peers.Shared.Turn != nil || !p.Peers.Upgrading() && len(p.Peers.StayingWhere(func(u peer.Unit) bool { return u.Restarting != "" })) > 0:
		return nil, errors.New("a rolling restart is in progress: let it end first")
	}
	if blocker, _, err := p.upgradeBlocker(ctx, cluster.Pod{Name: highest.Pod()}); err != nil {
		return nil, err
	} else if blocker != "" {
		return nil, fmt.Errorf("the cluster is not ready to lose a node: %s", blocker)
	}
	p.Live.Flush(ctx)

	set, err := p.statefulSet(ctx)
	if untrusted(err) {
		return nil, fmt.Errorf("the cluster is ready, but without trust the pace of the upgrade cannot be guaranteed: "+
			"Kubernetes would replace every pod, with no pause and no wait for shards; run juju trust %s --scope=cluster, and then this action again", app)
	}
	if err != nil {
		return nil, err
	}
	// A pod below the partition is re-created from the current revision.
	if set.Status.CurrentRevision != set.Status.UpdateRevision {
		return nil, errors.New("the last refresh has not reached every pod, or one is not ready: try again when it has")
	}
	if err := p.setPartition(ctx, cluster.Rollout{Revision: set.Status.UpdateRevision, Partition: set.Partition()}, highest.Number()); err != nil {
		return nil, err
	}
	p.Peers.Shared.Upgrade.Prepared = set.Status.UpdateRevision
	result := fmt.Sprintf("ready: make a backup, then run juju refresh %s", app)
	if len(p.Peers.Goal.Staying) > 1 {
		result += fmt.Sprintf("; it will replace %s only, until you run resume-upgrade", highest)
	}
	return map[string]string{"result": result}, p.Unit.SavePeers(ctx)
}

// resumeUpgrade is the resume-upgrade action.
func (p *Part) resumeUpgrade(ctx context.Context) (map[string]string, error) {
	var params struct {
		Force bool `json:"force"`
	}
	if err := errors.Join(p.Juju.ActionParams(&params), p.observeAsLeader(ctx)); err != nil {
		return nil, err
	}
	set, err := p.statefulSet(ctx)
	if untrusted(err) {
		return nil, fmt.Errorf("without trust the charm does not set the pace of an upgrade: run juju trust %s --scope=cluster", p.Juju.Unit.App())
	}
	if err != nil {
		return nil, err
	}
	rollout, err := p.rollout(ctx, set)
	if err != nil {
		return nil, err
	}
	next, more := rollout.Next()
	if !more {
		return nil, errors.New("no unit is waiting to be refreshed")
	}
	if pod, away := rollout.Awaited(); away && !params.Force {
		return nil, fmt.Errorf("%s is not back in the cluster: see its status, and try again when it is", pod.Name)
	}
	upgrade := &p.Peers.Shared.Upgrade
	*upgrade = upgrade.Follow(rollout)
	// The pass that follows lowers the partition, by when this is committed.
	upgrade.Resumed, upgrade.Paused = true, false
	result := fmt.Sprintf("the other units follow one at a time, from %s: see juju status", next.Name)
	if params.Force {
		p.Juju.Logf(juju.Warning, "refreshing %s whatever the restart rules say", next.Name)
		if err := p.setPartition(ctx, rollout, next.Ordinal); err != nil {
			return nil, err
		}
		result = fmt.Sprintf("%s goes next, whatever the restart rules say", next.Name)
	}
	p.Alarm.Wake()
	return map[string]string{"result": result}, p.Unit.SavePeers(ctx)
}
