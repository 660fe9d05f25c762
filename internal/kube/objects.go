package kube

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Meta is an object's metadata.
type Meta struct {
	Name        string            `json:"name"`
	UID         string            `json:"uid"`
	Version     string            `json:"resourceVersion"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Owners      []Owner           `json:"ownerReferences"`
	Created     time.Time         `json:"creationTimestamp"`
	Deleted     time.Time         `json:"deletionTimestamp"`
}

// Terminating reports whether the object has been deleted, and has yet to go.
func (m Meta) Terminating() bool { return !m.Deleted.IsZero() }

// Owner is an owner reference. The garbage collector deletes an object once all
// of its owners have gone.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// fields is part of an object, for a patch.
type fields = map[string]any

// list is the answer about a collection.
type list[T any] struct{ Items []T }

// ServiceAccount returns a reference to a service account, as an owner.
func (c *Client) ServiceAccount(ctx context.Context, name string) (Owner, error) {
	account, err := as[struct{ Metadata Meta }](c.resource("", "serviceaccounts").Get(ctx, name, metav1.GetOptions{}))
	return Owner{APIVersion: "v1", Kind: "ServiceAccount", Name: name, UID: account.Metadata.UID}, err
}
