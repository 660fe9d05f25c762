package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RevisionLabel is the label in which a pod has its StatefulSet's revision.
const RevisionLabel = "controller-revision-hash"

// StatefulSet is what runs an application's pods.
type StatefulSet struct {
	Meta `json:"metadata"`
	Spec struct {
		Replicas       int
		UpdateStrategy struct {
			Type          string
			RollingUpdate struct{ Partition int }
		}
		VolumeClaimTemplates []Claim
	}
	Status struct {
		// The two differ from a change of the template until every pod has it and
		// is ready. A pod below the partition is made from CurrentRevision.
		CurrentRevision, UpdateRevision string
	}
}

// OnDelete stands in place of a partition for the update strategy of that name: no
// pod is replaced unasked, and any that is deleted gets the newest revision.
const OnDelete = -1

// Partition returns the lowest ordinal that a rolling update may re-create, or OnDelete.
func (s StatefulSet) Partition() int {
	if s.Spec.UpdateStrategy.Type == "OnDelete" {
		return OnDelete
	}
	return s.Spec.UpdateStrategy.RollingUpdate.Partition
}

// Pod is the pod of a unit.
type Pod struct {
	Meta `json:"metadata"`
	Spec struct {
		// NodeName is empty until the pod is scheduled.
		NodeName string
	}
	Status struct{ Conditions []Condition }
}

// Condition is one fact about a pod.
type Condition struct{ Type, Status string }

// Revision returns the revision of the StatefulSet that the pod was made from.
func (p Pod) Revision() string { return p.Labels[RevisionLabel] }

// Ready reports whether the pod's readiness probes pass.
func (p Pod) Ready() bool { return slices.Contains(p.Status.Conditions, Condition{"Ready", "True"}) }

// StatefulSet returns an application's StatefulSet.
func (c *Client) StatefulSet(ctx context.Context, app string) (StatefulSet, error) {
	return as[StatefulSet](c.resource("apps", "statefulsets").Get(ctx, app, metav1.GetOptions{}))
}

// SetPartition changes the partition, or returns [ErrConflict] if the StatefulSet
// has changed since it was read. A change of its status counts, so read it again
// and repeat.
func (c *Client) SetPartition(ctx context.Context, set StatefulSet, partition int) error {
	strategy := fields{"type": "RollingUpdate", "rollingUpdate": fields{"partition": partition}}
	if partition == OnDelete {
		strategy = fields{"type": "OnDelete", "rollingUpdate": nil}
	}
	return patch(ctx, c.resource("apps", "statefulsets"), set.Name, fields{
		"metadata": fields{"resourceVersion": set.Version},
		"spec":     fields{"updateStrategy": strategy},
	})
}

// Pods lists an application's pods, which Juju allows without trust.
func (c *Client) Pods(ctx context.Context, app string) ([]Pod, error) {
	all, err := as[list[Pod]](c.resource("", "pods").List(ctx, metav1.ListOptions{LabelSelector: nameLabel + "=" + app}))
	return all.Items, err
}

// Pod returns a pod, which Juju allows without trust.
func (c *Client) Pod(ctx context.Context, name string) (Pod, error) {
	return as[Pod](c.resource("", "pods").Get(ctx, name, metav1.GetOptions{}))
}

// DeletePod deletes a pod in good order, or returns [ErrConflict] if another has
// taken its name.
func (c *Client) DeletePod(ctx context.Context, name, uid string) error {
	return Refusal(c.resource("", "pods").Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(uid)))
}
