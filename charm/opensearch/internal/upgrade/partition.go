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

// statefulSet is the application's StatefulSet and its pods.
type statefulSet struct{ unit.Base }

func untrusted(err error) bool { return errors.Is(err, kube.ErrForbidden) }

func (s statefulSet) read(ctx context.Context) (kube.StatefulSet, error) {
	client, err := s.Unit.Kube()
	if err != nil {
		return kube.StatefulSet{}, err
	}
	return client.StatefulSet(ctx, s.Juju.Unit.App())
}

// pods returns the application's pods by name.
func (s statefulSet) pods(ctx context.Context) (map[string]kube.Pod, error) {
	client, err := s.Unit.Kube()
	if err != nil {
		return nil, err
	}
	list, err := client.Pods(ctx, s.Juju.Unit.App())
	pods := map[string]kube.Pod{}
	for _, pod := range list {
		pods[pod.Name] = pod
	}
	return pods, err
}

// podsOf is what Kubernetes alone knows of a rollout.
func (s statefulSet) podsOf(ctx context.Context, set kube.StatefulSet) (cluster.Rollout, error) {
	rollout := cluster.Rollout{Revision: set.Status.UpdateRevision, Partition: set.Partition()}
	pods, err := s.pods(ctx)
	for _, unit := range slices.Backward(s.Peers.Goal.Staying) {
		pod, exists := pods[unit.Pod()]
		rollout.Pods = append(rollout.Pods, cluster.Pod{
			Name: unit.Pod(), Ordinal: unit.Number(), UID: pod.UID,
			Current: pod.Revision() == rollout.Revision, Going: !exists || pod.Terminating(), Ready: pod.Ready(),
		})
	}
	return rollout, err
}

func (s statefulSet) current(ctx context.Context) (cluster.Rollout, error) {
	set, err := s.read(ctx)
	if err != nil {
		return cluster.Rollout{}, err
	}
	return s.podsOf(ctx, set)
}

// setPartition changes the partition, unless the rollout has moved on meanwhile.
func (s statefulSet) setPartition(ctx context.Context, rollout cluster.Rollout, partition int) error {
	if partition == rollout.Partition {
		return nil
	}
	client, err := s.Unit.Kube()
	if err != nil {
		return err
	}
	// The StatefulSet's status changes often, and each change is a conflict.
	for range 5 {
		var set kube.StatefulSet
		if set, err = client.StatefulSet(ctx, s.Juju.Unit.App()); err != nil || set.Partition() == partition {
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
func (s statefulSet) brake(ctx context.Context) {
	rollout, err := s.current(ctx)
	if err == nil && rollout.Partition != kube.OnDelete {
		err = s.setPartition(ctx, rollout, rollout.Brake(s.Juju.Unit.Number()))
	}
	if err != nil && !untrusted(err) {
		s.Juju.Logf(juju.Warning, "cannot hold back the other pods, in case this is a refresh: %v", err)
	}
}

// replace has Kubernetes give a pod the new revision, and no other pod. A partition
// cannot do that for one below another that is outdated. So that one is deleted
// under the strategy OnDelete, and the next pass puts the partition back.
func (s statefulSet) replace(ctx context.Context, rollout cluster.Rollout, pod cluster.Pod) error {
	if pod == rollout.Outdated()[0] {
		return s.setPartition(ctx, rollout, pod.Ordinal)
	}
	if err := s.setPartition(ctx, rollout, kube.OnDelete); err != nil {
		return err
	}
	return s.deletePod(ctx, pod)
}

// deleteOverdue does what Kubernetes should have done: see [cluster.Rollout.Overdue].
func (s statefulSet) deleteOverdue(ctx context.Context) error {
	rollout, err := s.current(ctx)
	if pod, overdue := rollout.Overdue(); err == nil && overdue {
		return s.deletePod(ctx, pod)
	}
	if untrusted(err) {
		return nil
	}
	return err
}

func (s statefulSet) deletePod(ctx context.Context, pod cluster.Pod) error {
	client, err := s.Unit.Kube()
	if err == nil {
		err = client.DeletePod(ctx, pod.Name, pod.UID)
	}
	// Kubernetes or another unit may have been faster.
	if err != nil && !errors.Is(err, kube.ErrNotFound) && !errors.Is(err, kube.ErrConflict) {
		return fmt.Errorf("cannot delete the pod %s: %w", pod.Name, err)
	}
	return nil
}
