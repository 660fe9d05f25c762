package unit

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"opensearch-charm/internal/kube"
	"opensearch-charm/juju"
)

// Kubernetes is the part of kube.Client that the charm uses.
type Kubernetes interface {
	StatefulSet(ctx context.Context, app string) (kube.StatefulSet, error)
	SetPartition(ctx context.Context, set kube.StatefulSet, partition int) error
	Pods(ctx context.Context, app string) ([]kube.Pod, error)
	Pod(ctx context.Context, name string) (kube.Pod, error)
	Node(ctx context.Context, name string) (kube.Node, error)
	Budgets(ctx context.Context) ([]kube.Budget, error)
	DeletePod(ctx context.Context, name, uid string) error
	ServiceAccount(ctx context.Context, name string) (kube.Owner, error)
	Claims(ctx context.Context) ([]kube.Claim, error)
	StorageClass(ctx context.Context, name string) (kube.StorageClass, error)
	ResizeClaim(ctx context.Context, claim kube.Claim, size resource.Quantity) error
	DeleteClaim(ctx context.Context, claim kube.Claim) error
	ChangeOwners(ctx context.Context, claim kube.Claim, add, remove []kube.Owner) error
	Apply(ctx context.Context, app string, kind kube.Kind, object kube.Object) (kube.Object, error)
	Remove(ctx context.Context, app string, kind kube.Kind, name string) error
}

// Kube returns the client of Kubernetes.
func (u *Unit) Kube() (Kubernetes, error) {
	if u.Kubernetes == nil {
		return nil, kube.ErrForbidden
	}
	return u.Kubernetes()
}

// trustDelay is how long after juju trust the service account is expected to have its rights.
const trustDelay = 20 * time.Second

// AwaitTrust is for a step that Kubernetes has refused. A change of trust causes
// config-changed, which Juju may fire before it has given the service account its rights.
func (u *Unit) AwaitTrust() {
	if u.Juju.Event.Kind == juju.ConfigChanged {
		u.WakeBy(u.Now().Add(trustDelay))
	}
}

// NeedTrust returns the status of an option that Kubernetes has refused to serve. The unit
// keeps looking, since the rights may come after the last hook that juju trust causes.
func (u *Unit) NeedTrust(option string) error {
	return juju.Blocked("%s needs trust: run juju trust %s --scope=cluster, or reset it", option, u.Juju.Unit.App())
}
