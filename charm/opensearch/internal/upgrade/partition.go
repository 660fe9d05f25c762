package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/juju"
)

func untrusted(err error) bool { return errors.Is(err, kube.ErrForbidden) }

func (p *Part) kube() (unit.Kubernetes, error) {
	if p.Kubernetes == nil {
		return nil, kube.ErrForbidden
	}
	return p.Kubernetes()
}

func (p *Part) statefulSet(ctx context.Context) (kube.StatefulSet, error) {
	client, err := p.kube()
	if err != nil {
		return kube.StatefulSet{}, err
	}
	return client.StatefulSet(ctx, p.Juju.Unit.App())
}

// pods returns the application's pods by name.
func (p *Part) pods(ctx context.Context) (map[string]kube.Pod, error) {
	client, err := p.kube()
	if err != nil {
		return nil, err
	}
	list, err := client.Pods(ctx, p.Juju.Unit.App())
	pods := map[string]kube.Pod{}
	for _, pod := range list {
		pods[pod.Name] = pod
	}
	return pods, err
}

// podsOf is what Kubernetes alone knows of a rollout.
func (p *Part) podsOf(ctx context.Context, set kube.StatefulSet) (cluster.Rollout, error) {
	rollout := cluster.Rollout{Revision: set.Status.UpdateRevision, Partition: set.Partition()}
	pods, err := p.pods(ctx)
	for _, unit := range slices.Backward(p.Peers.Goal.Staying) {
		pod, exists := pods[unit.Pod()]
		rollout.Pods = append(rollout.Pods, cluster.Pod{
			Name: unit.Pod(), Ordinal: unit.Number(), Current: pod.Revision() == rollout.Revision, Going: !exists || pod.Terminating(),
		})
	}
	return rollout, err
}

// rollout adds what the units and the cluster say.
func (p *Part) rollout(ctx context.Context, set kube.StatefulSet) (cluster.Rollout, error) {
	rollout, err := p.podsOf(ctx, set)
	rollout.Elected = p.Live.Cluster(ctx) != nil
	for i, unit := range p.Peers.Goal.Staying {
		pod, report := &rollout.Pods[len(rollout.Pods)-1-i], p.Peers.Of(unit)
		pod.Joined = p.Live.Members.Has(pod.Name)
		// A new pod has its predecessor's databag until its first hook commits.
		if !pod.Current || unit == p.Juju.Unit || report.PodRevision == rollout.Revision {
			pod.Up, pod.Refused, pod.Release = report.Up, report.Release.Refused, report.Release.Version+" "+report.Release.Build
		}
	}
	return rollout, err
}

// setPartition changes the partition, unless the rollout has moved on meanwhile.
func (p *Part) setPartition(ctx context.Context, rollout cluster.Rollout, partition int) error {
	if partition == rollout.Partition {
		return nil
	}
	client, err := p.kube()
	if err != nil {
		return err
	}
	// The StatefulSet's status changes often, and each change is a conflict.
	for range 5 {
		var set kube.StatefulSet
		if set, err = client.StatefulSet(ctx, p.Juju.Unit.App()); err != nil || set.Partition() == partition {
			break
		}
		if set.Status.UpdateRevision != rollout.Revision || set.Partition() != rollout.Partition {
			err = kube.ErrConflict
			break
		}
		if err = client.SetPartition(ctx, set, partition); !errors.Is(err, kube.ErrConflict) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot set the StatefulSet's partition to %d: %w", partition, err)
	}
	return nil
}

// brake keeps Kubernetes from going past this unit in a refresh that nobody has
// prepared for. It does nothing for a pod that is only being re-created.
func (p *Part) brake(ctx context.Context) {
	set, err := p.statefulSet(ctx)
	if err == nil {
		var rollout cluster.Rollout
		if rollout, err = p.podsOf(ctx, set); err == nil {
			err = p.setPartition(ctx, rollout, rollout.Brake(p.Juju.Unit.Number()))
		}
	}
	if err != nil && !untrusted(err) {
		p.Juju.Logf(juju.Warning, "cannot hold back the other pods, in case this is a refresh: %v", err)
	}
}

// stop is the last hook of a pod.
func (p *Part) stop(ctx context.Context) error {
	// A leaving unit could put the partition above the highest one that stays.
	if p.Peers.Goal, p.Peers.NoGoal = p.Juju.Plan(); p.Peers.NoGoal == nil && !p.Peers.Leaving() {
		p.brake(ctx)
	}
	return nil
}

// observePod tells the leader which revision this unit's reports come from.
func (p *Part) observePod(ctx context.Context) error {
	if p.Juju.Event.Kind == juju.UpgradeCharm {
		// Juju skips stop for a unit in error, and when its machine fails.
		p.brake(ctx)
		p.Node.Replaced()
		p.Peers.Own.PodRevision = ""
	}
	if p.Peers.Own.PodRevision != "" || !p.Peers.Shared.Upgrade.Running() {
		return nil
	}
	pods, err := p.pods(ctx)
	if p.Peers.Own.PodRevision = pods[p.Juju.Unit.Pod()].Revision(); untrusted(err) {
		return nil
	}
	return err
}
