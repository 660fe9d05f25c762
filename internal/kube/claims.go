package kube

import (
	"context"
	"net/http"
)

// Claim is a PersistentVolumeClaim.
type Claim struct {
	Meta `json:"metadata"`
	Spec struct {
		// VolumeName is that of the PersistentVolume.
		VolumeName string
	}
	Status struct{ Phase string }
}

func (c *Client) claimPath(name string) string {
	return c.Path("api/v1", "persistentvolumeclaims", name)
}

// Claims lists the claims of the namespace.
func (c *Client) Claims(ctx context.Context) ([]Claim, error) {
	return List[Claim](ctx, c, c.claimPath(""))
}

// DeleteClaim deletes a claim, or returns [ErrConflict] if it has changed or been
// replaced since it was read.
func (c *Client) DeleteClaim(ctx context.Context, claim Claim) error {
	options := fields{"preconditions": fields{"uid": claim.UID, "resourceVersion": claim.Version}}
	return c.Do(ctx, http.MethodDelete, c.claimPath(claim.Name), options, nil)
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
	patch := fields{"metadata": fields{"resourceVersion": claim.Version, "ownerReferences": owners}}
	return c.Do(ctx, http.MethodPatch, c.claimPath(claim.Name), patch, nil)
}
