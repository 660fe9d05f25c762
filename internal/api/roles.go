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
	Description string            `json:"description"`
	Cluster     []string          `json:"cluster_permissions"`
	Indices     []IndexPermission `json:"index_permissions"`
}

// IndexPermission allows actions on the indices that match any of its patterns.
type IndexPermission struct {
	Patterns []string `json:"index_patterns"`
	Actions  []string `json:"allowed_actions"`
}

// Equal reports whether two roles are the same, in whatever order they list things.
func (r Role) Equal(other Role) bool {
	return r.Description == other.Description && sameNames(r.Cluster, other.Cluster) &&
		slices.EqualFunc(r.Indices, other.Indices, func(a, b IndexPermission) bool {
			return sameNames(a.Patterns, b.Patterns) && sameNames(a.Actions, b.Actions)
		})
}

func sameNames(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// Roles returns every role by its name.
func (c *Client) Roles(ctx context.Context) (map[string]Role, error) {
	var roles map[string]Role
	err := c.Send(ctx, http.MethodGet, security.RolesGetReq{}, &roles)
	return roles, err
}

// PutRole creates or replaces a role.
func (c *Client) PutRole(ctx context.Context, name string, role Role) error {
	body := security.RolesPutBody{Description: role.Description, ClusterPermissions: role.Cluster}
	for _, index := range role.Indices {
		body.IndexPermissions = append(body.IndexPermissions, security.RolesIndexPermission{IndexPatterns: index.Patterns, AllowedActions: index.Actions})
	}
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
