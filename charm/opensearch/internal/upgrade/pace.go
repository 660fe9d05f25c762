package upgrade

import (
	"context"
	"errors"
	"strings"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// changesWait ends every status of an upgrade.
const changesWait = "config and plugin changes wait until it ends"

// paceUpgrade is the leader's side of a refresh of its application.
//
//  1. Juju gives the StatefulSet a new revision, and Kubernetes replaces the pods
//     from the highest down to the partition.
//  2. pre-upgrade-check has put the partition at the highest pod. If it was not
//     run, that pod raises it as it stops, or else as it starts again.
//  3. Each new pod checks its version against its volume, and starts its node.
//  4. After the first, the leader waits for resume-upgrade. Then, whenever the
//     restart rules allow, it turns allocation down and lowers the partition by
//     one, and turns allocation up once that node is back.
//  5. When every application has one version, the main judges the settings again.
//
// Lowering the partition may end this very hook, so each pass reads how far the
// upgrade has come from Kubernetes and the cluster.
func (p *Part) paceUpgrade(ctx context.Context) error {
	upgrade := &p.Peers.Shared.Upgrade
	set, err := p.statefulSet(ctx)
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
	if *upgrade = upgrade.Follow(rollout); !upgrade.Running() {
		return p.setPartition(ctx, rollout, upgrade.RestingPartition(rollout))
	}

	upgrade.Paused = false
	if pod, away := rollout.Awaited(); away {
		if before != upgrade.Revision {
			// In case none of the pod's own hooks could.
			if err := p.setPartition(ctx, rollout, rollout.Brake(pod.Ordinal)); err != nil {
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
		return p.setPartition(ctx, rollout, 0)
	}
	if upgrade.Paused = upgrade.Pauses(rollout); upgrade.Paused {
		return nil
	}
	if p.Unit.IsSuspended(next.Name) {
		// An offline tool may be at work on its data.
		return juju.Waiting("to refresh %s: it is suspended: resume it, or run resume-upgrade force=true; %s", next.Name, changesWait)
	}
	if !rollout.Down(next) {
		if err := p.checkNextPod(ctx, next); err != nil {
			return err
		}
	}
	if err := p.letGo(ctx, rollout, next); err != nil {
		return err
	}
	return juju.Maintenance("waiting for %s to come back; %s", next.Name, changesWait)
}

// withoutPartition is paceUpgrade when the StatefulSet cannot be read. With no
// trust there is no partition, and Kubernetes sets the pace, unless the partition
// was raised before the trust was taken away.
func (p *Part) withoutPartition(ctx context.Context, cause error) error {
	switch upgrade := p.Peers.Shared.Upgrade; {
	case !upgrade.Running() && (upgrade.Prepared == "" || !p.Peers.MixedBuilds()):
		return nil
	case !untrusted(cause):
		return cause
	case p.Peers.MixedBuilds():
		return juju.Blocked("the upgrade cannot go on: run juju trust %s --scope=cluster; %s", p.Juju.Unit.App(), changesWait)
	}
	if err := p.releaseUpgradeHold(ctx); err != nil {
		return err
	}
	p.Peers.Shared.Upgrade = cluster.Upgrade{}
	return nil
}

// checkNextPod returns a status unless a running node may be taken down.
func (p *Part) checkNextPod(ctx context.Context, next cluster.Pod) error {
	for _, app := range p.Peers.UpgradingApps() {
		// Two leaders could both find the cluster whole, so one gives way.
		if app < p.Juju.Unit.App() && !p.Peers.Shared.Fleet.Apps[app].Upgrade.Paused {
			return juju.Waiting("to refresh %s: %s is being upgraded; %s", next.Name, app, changesWait)
		}
	}
	blocker, lasting, err := p.upgradeBlocker(ctx, next)
	switch {
	case err != nil || blocker == "":
		return err
	case lasting:
		return juju.Blocked("to refresh %s: %s: give its replica a node, or run resume-upgrade force=true; %s", next.Name, blocker, changesWait)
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
	blocker = cluster.UpgradeBlocker(copies, p.Live.Members, health.DataNodes, next.Name)
	return blocker, blocker != "", nil
}

// letGo has Kubernetes replace a pod.
func (p *Part) letGo(ctx context.Context, rollout cluster.Rollout, next cluster.Pod) error {
	if !rollout.Down(next) && rollout.Elected {
		if err := p.takeUpgradeHold(ctx, next); err != nil {
			return err
		}
		p.Live.Flush(ctx)
	}
	p.Juju.Logf(juju.Info, "refreshing %s", next.Name)
	if err := p.setPartition(ctx, rollout, next.Ordinal); err != nil {
		return errors.Join(err, p.releaseUpgradeHold(ctx))
	}
	return nil
}

// reportUpgrade shows an upgrade on every unit, and the version once it is over.
func (p *Part) reportUpgrade(context.Context) error {
	upgrade, app := p.Peers.Shared.Upgrade, p.Juju.Unit.App()
	if !upgrade.Running() && !p.Peers.MixedBuilds() && !p.Peers.Own.Release.Refused {
		if err := p.Unit.AnnounceVersion(p.Node.Image.Version); err != nil {
			return err
		}
	}
	switch versions := p.Peers.Versions(); {
	case !p.Peers.Upgrading():
		return nil
	case upgrade.Paused:
		return juju.Blocked("paused: check the refreshed unit, then run juju run %s/leader resume-upgrade; %s", app, changesWait)
	case upgrade.Running() || p.Peers.MixedBuilds():
		return juju.Maintenance("in progress; %s", changesWait)
	case len(p.Peers.UpgradingApps()) > 0:
		return juju.Maintenance("in progress in %s; %s", cluster.Some(p.Peers.UpgradingApps()), changesWait)
	case len(versions) > 1:
		return juju.Waiting("the cluster has OpenSearch %s: refresh every application to %s; %s",
			strings.Join(versions, " and "), versions[len(versions)-1], changesWait)
	}
	return juju.Waiting("a unit refuses its image; %s", changesWait)
}
