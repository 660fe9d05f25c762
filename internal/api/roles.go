package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/opensearch-project/opensearch-go/v4"
	"github.com/opensearch-project/opensearch-go/v4/plugins/security"
)

// Role is a role of the security plugin.
type Role struct {
	Description string             `json:"description"`
	Cluster     []string           `json:"cluster_permissions"`
	Indices     []IndexPermission  `json:"index_permissions"`
	Tenants     []TenantPermission `json:"tenant_permissions"`
	// Static and Reserved mark the roles that come with the plugin. PutRole sets neither.
	Static   bool `json:"static"`
	Reserved bool `json:"reserved"`
}

// IndexPermission allows actions on the indices that match any of its patterns.
type IndexPermission = security.RolesIndexPermission

// TenantPermission is the same for tenants.
type TenantPermission = security.RolesTenantPermission

// Equal reports whether two roles are the same, in whatever order they list names.
func (r Role) Equal(other Role) bool {
	return r.Description == other.Description && sameNames(r.Cluster, other.Cluster) &&
		slices.EqualFunc(r.Indices, other.Indices, func(a, b IndexPermission) bool {
			return sameNames(a.IndexPatterns, b.IndexPatterns) && sameNames(a.AllowedActions, b.AllowedActions) &&
				a.DLS == b.DLS && sameNames(a.FLS, b.FLS) && sameNames(a.MaskedFields, b.MaskedFields)
		}) &&
		slices.EqualFunc(r.Tenants, other.Tenants, func(a, b TenantPermission) bool {
			return sameNames(a.TenantPatterns, b.TenantPatterns) && sameNames(a.AllowedActions, b.AllowedActions)
		})
}

func sameNames(a, b []string) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

// Roles returns every role by its name.
func (c *Client) Roles(ctx context.Context) (map[string]Role, error) {
	var roles map[string]Role
	err := c.Send(ctx, http.MethodGet, security.RolesGetReq{}, &roles)
	return roles, err
}

// PutRole creates or replaces a role.
func (c *Client) PutRole(ctx context.Context, name string, role Role) error {
	body := security.RolesPutBody{Description: role.Description, ClusterPermissions: role.Cluster, IndexPermissions: role.Indices, TenantPermissions: role.Tenants}
	return c.Send(ctx, http.MethodPut, security.RolesPutReq{Role: name, Body: body}, nil)
}

// DeleteRole removes a role, if it exists.
func (c *Client) DeleteRole(ctx context.Context, name string) error {
	return c.deleteIfThere(ctx, security.RolesDeleteReq{Role: name})
}

// Users returns every internal user by its name.
func (c *Client) Users(ctx context.Context) (map[string]User, error) {
	var users map[string]User
	err := c.Send(ctx, http.MethodGet, security.InternalUsersGetReq{}, &users)
	return users, err
}

// DeleteUser removes a user, if it exists.
func (c *Client) DeleteUser(ctx context.Context, name string) error {
	return c.deleteIfThere(ctx, security.InternalUsersDeleteReq{User: name})
}

func (c *Client) deleteIfThere(ctx context.Context, request opensearch.Request) error {
	if err := c.Send(ctx, http.MethodDelete, request, nil); !HasStatus(err, http.StatusNotFound) {
		return err
	}
	return nil
}
