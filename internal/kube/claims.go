package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Claim is a PersistentVolumeClaim.
type Claim struct {
	Meta `json:"metadata"`
	Spec struct {
		// VolumeName is that of the PersistentVolume.
		VolumeName       string
		StorageClassName string
		Resources        struct{ Requests Size }
	}
	Status struct {
		Phase string
		// Capacity is what the volume has. It follows the request once the volume has grown.
		Capacity   Size
		Conditions []struct{ Type, Message string }
	}
}

// Size is that of a volume.
type Size struct{ Storage resource.Quantity }

const claims = "persistentvolumeclaims"

// Claims lists the claims of the namespace.
func (c *Client) Claims(ctx context.Context) ([]Claim, error) {
	all, err := as[list[Claim]](c.resource("", claims).List(ctx, metav1.ListOptions{}))
	return all.Items, err
}

// DeleteClaim deletes a claim, or returns [ErrConflict] if it has changed or been
// replaced since it was read.
func (c *Client) DeleteClaim(ctx context.Context, claim Claim) error {
	unchanged := metav1.Preconditions{UID: new(types.UID(claim.UID)), ResourceVersion: &claim.Version}
	return Refusal(c.resource("", claims).Delete(ctx, claim.Name, metav1.DeleteOptions{Preconditions: &unchanged}))
}

// ChangeOwners adds and removes owners of a claim, and keeps its others. It
// returns [ErrConflict] if the claim has changed since it was read.
func (c *Client) ChangeOwners(ctx context.Context, claim Claim, add, remove []Owner) error {
	owners := []any{}
	for _, owner := range add {
		owners = append(owners, owner)
	}
	for _, owner := range remove {
		owners = append(owners, fields{"$patch": "delete", "uid": owner.UID})
	}
	return patch(ctx, c.resource("", claims), claim.Name, fields{"metadata": fields{"resourceVersion": claim.Version, "ownerReferences": owners}})
}

// ResizeClaim changes what a claim asks for, or returns [ErrConflict] if it has changed since it was read.
func (c *Client) ResizeClaim(ctx context.Context, claim Claim, size resource.Quantity) error {
	return patch(ctx, c.resource("", claims), claim.Name, fields{
		"metadata": fields{"resourceVersion": claim.Version},
		"spec":     fields{"resources": fields{"requests": fields{"storage": size.String()}}},
	})
}

// StorageClass is a kind of volume.
type StorageClass struct{ AllowVolumeExpansion bool }

// StorageClass returns a storage class.
func (c *Client) StorageClass(ctx context.Context, name string) (StorageClass, error) {
	return as[StorageClass](c.global("storage.k8s.io", "storageclasses").Get(ctx, name, metav1.GetOptions{}))
}
