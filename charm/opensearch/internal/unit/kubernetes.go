package unit

import (
	"context"
	"time"

	"opensearch-charm/internal/kube"
	"opensearch-charm/juju"
)

// Kubernetes is the part of kube.Client that the charm uses.
type Kubernetes interface {
	StatefulSet(ctx context.Context, app string) (kube.StatefulSet, error)
	SetPartition(ctx context.Context, set kube.StatefulSet, partition int) error
	Pods(ctx context.Context, app string) ([]kube.Pod, error)
	Node(ctx context.Context, name string) (kube.Node, error)
	DeletePod(ctx context.Context, name, uid string) error
	ServiceAccount(ctx context.Context, name string) (kube.Owner, error)
	Claims(ctx context.Context) ([]kube.Claim, error)
	DeleteClaim(ctx context.Context, claim kube.Claim) error
	ChangeOwners(ctx context.Context, claim kube.Claim, add, remove []kube.Owner) error
	Apply(ctx context.Context, app string, kind kube.Kind, object kube.Object) (kube.Object, error)
	Remove(ctx context.Context, app string, kind kube.Kind, name string) error
}

// AwaitTrust is for a step that Kubernetes has refused. A change of trust causes
// config-changed, which Juju may fire before it has given the service account its rights.
func (u *Unit) AwaitTrust() {
	if u.Juju.Event.Kind == juju.ConfigChanged {
		u.WakeBy(u.Now().Add(20 * time.Second))
	}
}
