package opensearch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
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
func (o *operator) paceUpgrade(ctx context.Context) error {
	upgrade := &o.shared.Upgrade
	set, err := o.statefulSet(ctx)
	if err != nil {
		return o.withoutPartition(ctx, err)
	}
	if *upgrade == (cluster.Upgrade{}) && set.Partition() == 0 && set.Status.CurrentRevision == set.Status.UpdateRevision {
		return nil
	}
	rollout, err := o.rollout(ctx, set)
	if err != nil {
		return err
	}
	before := upgrade.Revision
	if *upgrade = upgrade.Follow(rollout); !upgrade.Running() {
		return o.setPartition(ctx, rollout, upgrade.RestingPartition(rollout))
	}

	upgrade.Paused = false
	if pod, away := rollout.Awaited(); away {
		if before != upgrade.Revision {
			// In case none of the pod's own hooks could.
			if err := o.setPartition(ctx, rollout, rollout.Brake(pod.Ordinal)); err != nil {
				return err
			}
		}
		held, err := o.holdFor(ctx, pod)
		_, more := rollout.Next()
		switch {
		case err != nil:
			return err
		case pod.Refused:
			return juju.Blocked("%s refuses its image: see its status; %s", pod.Name, changesWait)
		case more && o.isSuspended(pod.Name):
			return juju.Waiting("%s is suspended; %s", pod.Name, changesWait)
		case more || pod.Going || held:
			return juju.Maintenance("waiting for %s to come back; %s", pod.Name, changesWait)
		}
		// The last node cannot start, and a change may be what it needs.
	}
	if err := o.releaseUpgradeHold(ctx); err != nil {
		return err
	}
	next, more := rollout.Next()
	if !more {
		o.Juju.Logf(juju.Info, "every pod has been refreshed")
		*upgrade = cluster.Upgrade{}
		return o.setPartition(ctx, rollout, 0)
	}
	if upgrade.Paused = upgrade.Pauses(rollout); upgrade.Paused {
		return nil
	}
	if o.isSuspended(next.Name) {
		// An offline tool may be at work on its data.
		return juju.Waiting("to refresh %s: it is suspended: resume it, or run resume-upgrade force=true; %s", next.Name, changesWait)
	}
	if !rollout.Down(next) {
		if err := o.checkNextPod(ctx, next); err != nil {
			return err
		}
	}
	if err := o.letGo(ctx, rollout, next); err != nil {
		return err
	}
	return juju.Maintenance("waiting for %s to come back; %s", next.Name, changesWait)
}

// withoutPartition is paceUpgrade when the StatefulSet cannot be read. With no
// trust there is no partition, and Kubernetes sets the pace, unless the partition
// was raised before the trust was taken away.
func (o *operator) withoutPartition(ctx context.Context, cause error) error {
	switch upgrade := o.shared.Upgrade; {
	case !upgrade.Running() && (upgrade.Prepared == "" || !o.mixedBuilds()):
		return nil
	case !untrusted(cause):
		return cause
	case o.mixedBuilds():
		return juju.Blocked("the upgrade cannot go on: run juju trust %s --scope=cluster; %s", o.Juju.Unit.App(), changesWait)
	}
	if err := o.releaseUpgradeHold(ctx); err != nil {
		return err
	}
	o.shared.Upgrade = cluster.Upgrade{}
	return nil
}

// checkNextPod returns a status unless a running node may be taken down.
func (o *operator) checkNextPod(ctx context.Context, next cluster.Pod) error {
	for _, app := range o.upgradingApps() {
		// Two leaders could both find the cluster whole, so one gives way.
		if app < o.Juju.Unit.App() && !o.shared.Fleet.Apps[app].Upgrade.Paused {
			return juju.Waiting("to refresh %s: %s is being upgraded; %s", next.Name, app, changesWait)
		}
	}
	blocker, lasting, err := o.upgradeBlocker(ctx, next)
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
func (o *operator) upgradeBlocker(ctx context.Context, next cluster.Pod) (blocker string, lasting bool, err error) {
	if o.cluster(ctx) == nil {
		return cluster.RestartBlocker(cluster.State{}), false, nil
	}
	// No turn is ours here. Under a hold every replica would look stuck.
	if blocker, err := o.restartBlocker(ctx, peer.Turn{}); err != nil || blocker != "" {
		return blocker, false, err
	}
	health, healthErr := o.health(ctx)
	copies, copiesErr := o.copies(ctx)
	if err := errors.Join(healthErr, copiesErr); err != nil {
		return "", false, err
	}
	blocker = cluster.UpgradeBlocker(copies, o.view.members, health.DataNodes, next.Name)
	return blocker, blocker != "", nil
}

// letGo has Kubernetes replace a pod.
func (o *operator) letGo(ctx context.Context, rollout cluster.Rollout, next cluster.Pod) error {
	if !rollout.Down(next) && rollout.Elected {
		if err := o.takeUpgradeHold(ctx, next); err != nil {
			return err
		}
		o.flush(ctx)
	}
	o.Juju.Logf(juju.Info, "refreshing %s", next.Name)
	if err := o.setPartition(ctx, rollout, next.Ordinal); err != nil {
		return errors.Join(err, o.releaseUpgradeHold(ctx))
	}
	return nil
}

// upgrading reports whether any application of the cluster is between releases.
// It needs no trust, and a re-created pod does not count.
func (o *operator) upgrading() bool {
	if o.shared.Cluster.Name == "" {
		return false
	}
	return o.shared.Upgrade.Running() || o.mixedBuilds() || len(o.upgradingApps()) > 0 || len(o.versions()) > 1 ||
		len(o.stayingWhere(func(u peer.Unit) bool { return u.Release.Refused })) > 0
}

// mixedBuilds reports whether this application's units differ in charm or image.
func (o *operator) mixedBuilds() bool {
	return len(o.ownWhere(func(u peer.Unit) bool { return u.Release.Version != "" && u.Release != o.own.Release })) > 0
}

// upgradingApps names the other applications whose pods are being replaced. One
// with no unit left has no leader to say that its upgrade is over.
func (o *operator) upgradingApps() []string {
	apps := o.shared.Fleet.Apps
	return slices.DeleteFunc(slices.Sorted(maps.Keys(apps)), func(name string) bool {
		return !apps[name].Upgrade.Running() || !slices.ContainsFunc(o.fleet.Staying, func(unit juju.Unit) bool { return unit.App() == name })
	})
}

// versions lists those of the cluster's images, from the oldest.
func (o *operator) versions() []string {
	var versions []string
	for _, unit := range o.stayingWhere(func(u peer.Unit) bool { return u.Release.Version != "" }) {
		versions = append(versions, o.report(unit).Release.Version)
	}
	slices.SortFunc(versions, node.CompareVersions)
	return slices.Compact(versions)
}

// unlessUpgrading makes a step wait for the end of an upgrade.
func (o *operator) unlessUpgrading(step stepFunc) stepFunc {
	return func(ctx context.Context) error {
		if o.upgrading() {
			return nil
		}
		return step(ctx)
	}
}

// reportUpgrade shows an upgrade on every unit, and the version once it is over.
func (o *operator) reportUpgrade(context.Context) error {
	upgrade, app := o.shared.Upgrade, o.Juju.Unit.App()
	if !upgrade.Running() && !o.mixedBuilds() && !o.own.Release.Refused {
		if err := o.announceVersion(o.image.Version); err != nil {
			return err
		}
	}
	switch versions := o.versions(); {
	case !o.upgrading():
		return nil
	case upgrade.Paused:
		return juju.Blocked("paused: check the refreshed unit, then run juju run %s/leader resume-upgrade; %s", app, changesWait)
	case upgrade.Running() || o.mixedBuilds():
		return juju.Maintenance("in progress; %s", changesWait)
	case len(o.upgradingApps()) > 0:
		return juju.Maintenance("in progress in %s; %s", cluster.Some(o.upgradingApps()), changesWait)
	case len(versions) > 1:
		return juju.Waiting("the cluster has OpenSearch %s: refresh every application to %s; %s",
			strings.Join(versions, " and "), versions[len(versions)-1], changesWait)
	}
	return juju.Waiting("a unit refuses its image; %s", changesWait)
}
