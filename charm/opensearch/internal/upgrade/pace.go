package upgrade

import (
	"context"
	"errors"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// changesWait ends every status of an upgrade.
const changesWait = "config and plugin changes wait until it ends"

// paceUpgrade sets the pace of a refresh of this application.
//
//  1. Juju gives the StatefulSet a new revision, and Kubernetes replaces the pods
//     from the highest down to the partition.
//  2. pre-upgrade-check has put the partition at the highest pod. If it was not
//     run, that pod raises it as it stops, or else as it starts again.
//  3. Each new pod checks its version against its volume, and starts its node.
//  4. After the first, the upgrade waits for resume-upgrade. Then, whenever the
//     restart rules allow, allocation is turned down and the partition lowered by
//     one, and allocation is turned up once that node is back.
//  5. When every application has one version, the main judges the settings again.
//
// Lowering the partition may end this very hook, so each pass reads how far the
// upgrade has come from Kubernetes and the cluster.
//
// Juju silences a pod of an older revision for good when its agent connects again,
// and lets it stay the leader. So the highest refreshed unit does all of this too.
// The two cannot disagree on a step: both derive it from the same facts, and a
// partition is changed only from the value that was seen.
func (p *Part) paceUpgrade(ctx context.Context) error {
	if p.Unit.Leader || !p.setsPace() {
		p.Peers.Own.Upgrade = cluster.Upgrade{}
	}
	if !p.setsPace() {
		return nil
	}
	upgrade := p.record()
	set, err := p.set.read(ctx)
	if err != nil {
		return p.withoutPartition(ctx, err)
	}
	if *upgrade == (cluster.Upgrade{}) && set.Partition() == 0 && set.Status.CurrentRevision == set.Status.UpdateRevision {
		return nil
	}
	rollout, err := p.rollout(ctx, set)
	if err != nil {
		return err
	}
	before := upgrade.Revision
	if !p.follow(rollout).Running() {
		if !p.Unit.Leader {
			return nil
		}
		return p.rest(ctx, rollout)
	}

	upgrade.Paused = false
	if rollout.Partition == kube.OnDelete {
		return p.restorePartition(ctx, rollout)
	}
	if pod, away := rollout.Awaited(); away {
		if before != upgrade.Revision {
			// In case none of the pod's own hooks could.
			if err := p.set.setPartition(ctx, rollout, rollout.Brake(pod.Ordinal)); err != nil {
				return err
			}
		}
		held, err := p.holdFor(ctx, pod)
		_, more := rollout.Next()
		switch {
		case err != nil:
			return err
		case pod.Refused:
			return juju.Blocked("%s refuses its image: see its status; %s", pod.Name, changesWait)
		case more && p.Unit.IsSuspended(pod.Name):
			return juju.Waiting("%s is suspended; %s", pod.Name, changesWait)
		case more || pod.Going || held:
			return juju.Maintenance("waiting for %s to come back; %s", pod.Name, changesWait)
		}
		// The last node cannot start, and a change may be what it needs.
	}
	if err := p.releaseUpgradeHold(ctx); err != nil {
		return err
	}
	next, more := rollout.Next()
	if !more {
		p.Juju.Logf(juju.Info, "every pod has been refreshed")
		*upgrade = cluster.Upgrade{}
		return p.set.setPartition(ctx, rollout, 0)
	}
	upgrade.Paused = upgrade.Pauses(rollout, p.pause())
	switch {
	case upgrade.Paused && rollout.Down(next) && !next.Suspended:
		return juju.Blocked("paused: the old pod %s has no node and may be silent: run juju run %s resume-upgrade; %s", next.Name, p.Peers.Refreshed(), changesWait).Urgent()
	case upgrade.Paused:
		return nil
	}
	return p.letGo(ctx, rollout, next)
}

// setsPace reports whether this unit is the leader, the highest refreshed unit, or
// the one that a refresh reaches first.
func (p *Part) setsPace() bool {
	self := p.Juju.Unit
	return p.Unit.Leader || p.Peers.NoGoal == nil && !p.Peers.Leaving() && (self == p.Peers.Highest() || self == p.Peers.Refreshed())
}

// record is where this unit keeps what it knows of the refresh.
func (p *Part) record() *cluster.Upgrade {
	if p.Unit.Leader {
		return &p.Peers.Shared.Upgrade
	}
	return &p.Peers.Own.Upgrade
}

// follow brings the record up to date.
func (p *Part) follow(rollout cluster.Rollout) *cluster.Upgrade {
	upgrade := p.record()
	*upgrade = upgrade.Follow(rollout).Beside(p.Peers.Shared.Upgrade.Follow(rollout))
	return upgrade
}

// restorePartition ends what statefulSet.replace began, once the pod exists again.
func (p *Part) restorePartition(ctx context.Context, rollout cluster.Rollout) error {
	if i := slices.IndexFunc(rollout.Pods, func(pod cluster.Pod) bool { return pod.Going }); i >= 0 {
		return juju.Maintenance("waiting for %s to come back; %s", rollout.Pods[i].Name, changesWait)
	}
	partition := 0
	if outdated := rollout.Outdated(); len(outdated) > 0 {
		partition = outdated[0].Ordinal + 1
	}
	return p.set.setPartition(ctx, rollout, partition)
}

// letGo has Kubernetes replace a pod, or returns the status that says why not yet.
func (p *Part) letGo(ctx context.Context, rollout cluster.Rollout, next cluster.Pod) error {
	if pod := rollout.Forced(); pod.Suspended && (pod == next || p.record().Refused) {
		// An offline tool may be at work on its data. An old pod may never see that it is resumed.
		return juju.Waiting("to refresh %s: it is suspended: resume it, or juju run %s resume-upgrade force=true; %s", pod.Name, p.Peers.Refreshed(), changesWait)
	}
	if upgrade := p.record(); upgrade.Refused {
		if indices, err := p.unfitIndices(ctx, upgrade.SameMajor); err != nil {
			return err
		} else if len(indices) > 0 {
			return juju.Blocked("3.x lacks k-NN settings in use: reindex, or on 2.x juju run %s resume-upgrade force=true; %s", p.Peers.Refreshed(), cluster.Some(indices))
		}
	}
	if !rollout.Down(next) {
		if err := p.checkNextPod(ctx, next); err != nil {
			return err
		}
		if err := p.takeUpgradeHold(ctx, next); err != nil {
			return err
		}
		p.Live.Flush(ctx)
	}
	p.Juju.Logf(juju.Info, "refreshing %s", next.Name)
	if err := p.set.replace(ctx, rollout, next); err != nil {
		return errors.Join(err, p.releaseUpgradeHold(ctx))
	}
	return juju.Maintenance("waiting for %s to come back; %s", next.Name, changesWait)
}

// withoutPartition is paceUpgrade when the StatefulSet cannot be read. With no
// trust there is no partition, and Kubernetes sets the pace, unless the partition
// was raised before the trust was taken away.
func (p *Part) withoutPartition(ctx context.Context, cause error) error {
	switch upgrade := p.record(); {
	case upgrade.Refused && untrusted(cause):
		return juju.Blocked("a refresh would replace no pod: run juju trust %s --scope=cluster", p.Juju.Unit.App())
	case upgrade.Refused:
		return cause
	case !upgrade.Running() && (p.Peers.Shared.Upgrade.Prepared == "" || !p.Peers.MixedBuilds()):
		return nil
	case !untrusted(cause):
		return cause
	case p.Peers.MixedBuilds():
		return juju.Blocked("the upgrade cannot go on: run juju trust %s --scope=cluster; %s", p.Juju.Unit.App(), changesWait)
	}
	if err := p.releaseUpgradeHold(ctx); err != nil {
		return err
	}
	*p.record() = cluster.Upgrade{}
	return nil
}

// checkNextPod returns a status unless a running node may be taken down.
func (p *Part) checkNextPod(ctx context.Context, next cluster.Pod) error {
	for _, app := range p.Peers.UpgradingApps() {
		// Two leaders could both find the cluster whole, so one gives way.
		if other := p.Peers.Shared.Fleet.Apps[app].Upgrade; app < p.Juju.Unit.App() && !other.Paused && other.Refused == p.record().Refused || p.record().Refused && !other.Refused {
			return juju.Waiting("to refresh %s: %s is being upgraded; %s", next.Name, app, changesWait)
		}
	}
	blocker, lasting, err := p.upgradeBlocker(ctx, next)
	switch {
	case err != nil || blocker == "":
		return err
	case lasting:
		return juju.Blocked("%s has a shard's only copy: place a replica, or juju run %s resume-upgrade force=true; %s; %s", next.Name, p.Peers.Refreshed(), blocker, changesWait)
	}
	return juju.Waiting("to refresh %s: %s; %s", next.Name, blocker, changesWait)
}

// upgradeBlocker asks the rules whether a pod may be replaced. A lasting blocker
// is one that the cluster will not clear by itself.
func (p *Part) upgradeBlocker(ctx context.Context, next cluster.Pod) (blocker string, lasting bool, err error) {
	if p.Live.Cluster(ctx) == nil {
		return cluster.RestartBlocker(cluster.State{}), false, nil
	}
	// No turn is ours here. Under a hold every replica would look stuck.
	if blocker, err := p.Live.RestartBlocker(ctx, peer.Turn{}); err != nil || blocker != "" {
		return blocker, false, err
	}
	health, healthErr := p.Live.Health(ctx)
	copies, copiesErr := p.Live.Copies(ctx)
	if err := errors.Join(healthErr, copiesErr); err != nil {
		return "", false, err
	}
	// OpenSearch counts data, warm and search nodes alike, though one kind takes no replica of another's.
	if roles := p.Peers.Shared.Roles; roles.Data() {
		health.DataNodes = min(health.DataNodes, p.Peers.CountStaying(roles, node.Roles.Data))
	} else if roles.Warm() {
		health.DataNodes = min(health.DataNodes, p.Peers.CountStaying(roles, node.Roles.Warm))
	}
	blocker = cluster.UpgradeBlocker(copies, p.Live.Members, health.DataNodes, next.Name)
	return blocker, blocker != "", nil
}
