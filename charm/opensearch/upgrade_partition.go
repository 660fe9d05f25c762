package opensearch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/juju"
)

func untrusted(err error) bool { return errors.Is(err, kube.ErrForbidden) }

func (o *operator) kube() (kubernetes, error) {
	if o.kubernetes == nil {
		return nil, kube.ErrForbidden
	}
	return o.kubernetes()
}

func (o *operator) statefulSet(ctx context.Context) (kube.StatefulSet, error) {
	client, err := o.kube()
	if err != nil {
		return kube.StatefulSet{}, err
	}
	return client.StatefulSet(ctx, o.Juju.Unit.App())
}

// pods returns the application's pods by name.
func (o *operator) pods(ctx context.Context) (map[string]kube.Pod, error) {
	client, err := o.kube()
	if err != nil {
		return nil, err
	}
	list, err := client.Pods(ctx, o.Juju.Unit.App())
	pods := map[string]kube.Pod{}
	for _, pod := range list {
		pods[pod.Name] = pod
	}
	return pods, err
}

// podsOf is what Kubernetes alone knows of a rollout.
func (o *operator) podsOf(ctx context.Context, set kube.StatefulSet) (cluster.Rollout, error) {
	rollout := cluster.Rollout{Revision: set.Status.UpdateRevision, Partition: set.Partition()}
	pods, err := o.pods(ctx)
	for _, unit := range slices.Backward(o.plan.Staying) {
		pod, exists := pods[unit.Pod()]
		rollout.Pods = append(rollout.Pods, cluster.Pod{
			Name: unit.Pod(), Ordinal: unit.Number(), Current: pod.Revision() == rollout.Revision, Going: !exists || pod.Terminating(),
		})
	}
	return rollout, err
}

// rollout adds what the units and the cluster say.
func (o *operator) rollout(ctx context.Context, set kube.StatefulSet) (cluster.Rollout, error) {
	rollout, err := o.podsOf(ctx, set)
	rollout.Elected = o.cluster(ctx) != nil
	for i, unit := range o.plan.Staying {
		pod, report := &rollout.Pods[len(rollout.Pods)-1-i], o.report(unit)
		pod.Joined = o.view.members.Has(pod.Name)
		// A new pod has its predecessor's databag until its first hook commits.
		if !pod.Current || unit == o.Juju.Unit || report.Pod == rollout.Revision {
			pod.Up, pod.Refused, pod.Release = report.Up, report.Release.Refused, report.Release.Version+" "+report.Release.Build
		}
	}
	return rollout, err
}

// setPartition changes the partition, unless the rollout has moved on meanwhile.
func (o *operator) setPartition(ctx context.Context, rollout cluster.Rollout, partition int) error {
	if partition == rollout.Partition {
		return nil
	}
	client, err := o.kube()
	if err != nil {
		return err
	}
	// The StatefulSet's status changes often, and each change is a conflict.
	for range 5 {
		var set kube.StatefulSet
		if set, err = client.StatefulSet(ctx, o.Juju.Unit.App()); err != nil || set.Partition() == partition {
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
func (o *operator) brake(ctx context.Context) {
	set, err := o.statefulSet(ctx)
	if err == nil {
		var rollout cluster.Rollout
		if rollout, err = o.podsOf(ctx, set); err == nil {
			err = o.setPartition(ctx, rollout, rollout.Brake(o.Juju.Unit.Number()))
		}
	}
	if err != nil && !untrusted(err) {
		o.Juju.Logf(juju.Warning, "cannot hold back the other pods, in case this is a refresh: %v", err)
	}
}

// stop is the last hook of a pod.
func (o *operator) stop(ctx context.Context) error {
	// A leaving unit could put the partition above the highest one that stays.
	if o.plan, o.noPlan = o.Juju.Plan(); o.noPlan == nil && !o.leaving() {
		o.brake(ctx)
	}
	return nil
}

// observePod tells the leader which revision this unit's reports come from.
func (o *operator) observePod(ctx context.Context) error {
	if o.Juju.Event.Kind == juju.UpgradeCharm {
		// Juju skips stop for a unit in error, and when its machine fails.
		o.brake(ctx)
		o.own.Pod, o.own.Up, o.own.Release.Refused = "", false, false
	}
	if o.own.Pod != "" || !o.shared.Upgrade.Running() {
		return nil
	}
	pods, err := o.pods(ctx)
	if o.own.Pod = pods[o.Juju.Unit.Pod()].Revision(); untrusted(err) {
		return nil
	}
	return err
}
