package api

import (
	"context"
	"net/http"

	"github.com/opensearch-project/opensearch-go/v4/plugins/security"
)

// RoleMapping says who has a role.
type RoleMapping = security.RolesMappingPutBody

// RoleMappings returns every mapping by the name of its role.
func (c *Client) RoleMappings(ctx context.Context) (map[string]RoleMapping, error) {
	var mappings map[string]RoleMapping
	err := c.Send(ctx, http.MethodGet, security.RolesMappingGetReq{}, &mappings)
	return mappings, err
}

// PutRoleMapping creates or replaces the mapping of a role.
func (c *Client) PutRoleMapping(ctx context.Context, role string, mapping RoleMapping) error {
	return c.Send(ctx, http.MethodPut, security.RolesMappingPutReq{Role: role, Body: mapping}, nil)
}

// DeleteRoleMapping removes the mapping of a role, if it exists.
func (c *Client) DeleteRoleMapping(ctx context.Context, role string) error {
	return c.deleteIfThere(ctx, security.RolesMappingDeleteReq{Role: role})
}
