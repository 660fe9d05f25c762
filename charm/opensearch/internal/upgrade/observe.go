package upgrade

import (
	"context"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/juju"
)

// rollout adds what the units and the cluster say.
func (p *Part) rollout(ctx context.Context, set kube.StatefulSet) (cluster.Rollout, error) {
	rollout, err := p.set.podsOf(ctx, set)
	rollout.Elected = p.Live.Cluster(ctx) != nil
	suspended, strangers := unit.ParseSuspend(p.Unit.Options.Suspend, p.Peers.OwnUnits())
	for i, unit := range p.Peers.Goal.Staying {
		pod, report := &rollout.Pods[len(rollout.Pods)-1-i], p.Peers.Of(unit)
		pod.Joined = p.Live.Members.Has(pod.Name)
		// An old pod may not see that the option has changed, so its report counts
		// only while the option has a word that could be its mistyped name.
		pod.Suspended = slices.Contains(suspended, unit) || report.Suspended && len(strangers) > 0
		if report.Approval.Revision == rollout.Revision {
			pod.Approved = report.Approval.Outdated
		}
		// A new pod has its predecessor's databag until its first hook commits.
		if !pod.Current || unit == p.Juju.Unit || report.PodRevision == rollout.Revision {
			pod.Up, pod.Refused, pod.Release = report.Up, report.Release.Refused, report.Release.Version+" "+report.Release.Build
		}
		// A container that has restarted in a silent pod has no probe left to fail.
		pod.Ready = pod.Ready && !slices.Contains(p.Live.Closed, unit)
	}
	return rollout, err
}

// stop is the last hook of a pod.
func (p *Part) stop(ctx context.Context) error {
	// A leaving unit could put the partition above the highest one that stays.
	if p.Peers.Goal, p.Peers.NoGoal = p.Juju.Plan(); p.Peers.NoGoal == nil && !p.Peers.Leaving() {
		p.set.brake(ctx)
		p.needs.Stop(ctx)
	}
	return nil
}

// observePod tells the others which revision this unit's reports come from.
func (p *Part) observePod(ctx context.Context) error {
	if p.Juju.Event.Kind == juju.UpgradeCharm {
		// Juju skips stop for a unit in error, and when its machine fails.
		p.set.brake(ctx)
		p.Node.Replaced()
		p.Peers.Own.PodRevision = ""
	}
	if p.Peers.Own.PodRevision != "" || !p.Peers.Upgrade().Running() {
		return nil
	}
	pods, err := p.set.pods(ctx)
	if p.Peers.Own.PodRevision = pods[p.Juju.Unit.Pod()].Revision(); untrusted(err) {
		return nil
	}
	return err
}

// unstick runs before the image is looked at, since a unit that refuses its image
// goes no further, and may be the only one that runs hooks.
func (p *Part) unstick(ctx context.Context) error {
	if p.Peers.NoGoal != nil || p.Peers.Leaving() || !p.Peers.Own.Release.Refused && !p.record().Running() {
		return nil
	}
	return p.set.deleteOverdue(ctx)
}
