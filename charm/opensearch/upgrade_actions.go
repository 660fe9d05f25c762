package opensearch

import (
	"context"
	"errors"
	"fmt"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// observeAsLeader is observe for an action of the leader.
func (o *operator) observeAsLeader(ctx context.Context) error {
	if err := o.requireLeader(); err != nil {
		return err
	}
	if err := o.observe(ctx); err != nil {
		return fmt.Errorf("the unit is not ready: %w", err)
	}
	return nil
}

// preUpgradeCheck is the pre-upgrade-check action.
func (o *operator) preUpgradeCheck(ctx context.Context) (map[string]string, error) {
	if err := o.observeAsLeader(ctx); err != nil {
		return nil, err
	}
	app, highest := o.Juju.Unit.App(), o.plan.Staying[len(o.plan.Staying)-1]
	switch {
	case o.shared.Upgrade.Running() || o.mixedBuilds():
		return nil, errors.New("an upgrade is in progress: see juju status; a refresh back needs no check")
	case len(o.upgradingApps()) > 0:
		return nil, fmt.Errorf("%s is being upgraded: let that end first", cluster.Some(o.upgradingApps()))
	case o.shared.Turn != nil || !o.upgrading() && len(o.stayingWhere(func(u peer.Unit) bool { return u.Restarting != "" })) > 0:
		return nil, errors.New("a rolling restart is in progress: let it end first")
	}
	if blocker, _, err := o.upgradeBlocker(ctx, cluster.Pod{Name: highest.Pod()}); err != nil {
		return nil, err
	} else if blocker != "" {
		return nil, fmt.Errorf("the cluster is not ready to lose a node: %s", blocker)
	}
	o.flush(ctx)

	set, err := o.statefulSet(ctx)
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
	if err := o.setPartition(ctx, cluster.Rollout{Revision: set.Status.UpdateRevision, Partition: set.Partition()}, highest.Number()); err != nil {
		return nil, err
	}
	o.shared.Upgrade.Prepared = set.Status.UpdateRevision
	result := fmt.Sprintf("ready: make a backup, then run juju refresh %s", app)
	if len(o.plan.Staying) > 1 {
		result += fmt.Sprintf("; it will replace %s only, until you run resume-upgrade", highest)
	}
	return map[string]string{"result": result}, o.savePeers(ctx)
}

// resumeUpgrade is the resume-upgrade action.
func (o *operator) resumeUpgrade(ctx context.Context) (map[string]string, error) {
	var params struct {
		Force bool `json:"force"`
	}
	if err := errors.Join(o.Juju.ActionParams(&params), o.observeAsLeader(ctx)); err != nil {
		return nil, err
	}
	set, err := o.statefulSet(ctx)
	if untrusted(err) {
		return nil, fmt.Errorf("without trust the charm does not set the pace of an upgrade: run juju trust %s --scope=cluster", o.Juju.Unit.App())
	}
	if err != nil {
		return nil, err
	}
	rollout, err := o.rollout(ctx, set)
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
	upgrade := &o.shared.Upgrade
	*upgrade = upgrade.Follow(rollout)
	// The pass that follows lowers the partition, by when this is committed.
	upgrade.Resumed, upgrade.Paused = true, false
	result := fmt.Sprintf("the other units follow one at a time, from %s: see juju status", next.Name)
	if params.Force {
		o.Juju.Logf(juju.Warning, "refreshing %s whatever the restart rules say", next.Name)
		if err := o.setPartition(ctx, rollout, next.Ordinal); err != nil {
			return nil, err
		}
		result = fmt.Sprintf("%s goes next, whatever the restart rules say", next.Name)
	}
	o.wake()
	return map[string]string{"result": result}, o.savePeers(ctx)
}

// forceRefreshStart is the force-refresh-start action.
func (o *operator) forceRefreshStart(ctx context.Context) (map[string]string, error) {
	if err := o.observe(ctx); err != nil {
		return nil, fmt.Errorf("the unit is not ready: %w", err)
	}
	fault, _, faultErr := o.versionFault()
	used, usedErr := o.volumeHasData()
	if err := errors.Join(faultErr, usedErr); err != nil {
		return nil, err
	}
	if fault == "" {
		return nil, errors.New("no version check holds this unit back: run the action on a unit whose status names it")
	}
	o.admitVersion(used)
	if err := o.saveLedger(); err != nil {
		return nil, err
	}
	o.Juju.Logf(juju.Warning, "starting by force, although %s", fault)
	o.wake()
	return map[string]string{"result": fmt.Sprintf("OpenSearch %s will start on this unit, although %s", o.image.Version, fault)}, nil
}
