package unit

import (
	"context"

	"opensearch-charm/internal/kube"
)

// Kubernetes is the part of kube.Client that the charm uses.
type Kubernetes interface {
	StatefulSet(ctx context.Context, app string) (kube.StatefulSet, error)
	SetPartition(ctx context.Context, set kube.StatefulSet, partition int) error
	Pods(ctx context.Context, app string) ([]kube.Pod, error)
	DeletePod(ctx context.Context, name, uid string) error
	ServiceAccount(ctx context.Context, name string) (kube.Owner, error)
	Claims(ctx context.Context) ([]kube.Claim, error)
	DeleteClaim(ctx context.Context, claim kube.Claim) error
	ChangeOwners(ctx context.Context, claim kube.Claim, add, remove []kube.Owner) error
	Apply(ctx context.Context, app string, kind kube.Kind, object kube.Object) (kube.Object, error)
	Remove(ctx context.Context, app string, kind kube.Kind, name string) error
}
