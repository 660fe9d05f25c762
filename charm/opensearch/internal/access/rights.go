package access

import (
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/relations"
)

// dashboardsRole is built into the security plugin.
const dashboardsRole = "kibana_server"

// The plugin checks a request on several indices twice: for the cluster, and then
// for each index that it names. Only the user who opened a scroll can read it.
var defaultClusterActions = []string{
	"cluster_monitor", "indices:data/write/bulk", "indices:data/read/mget", "indices:data/read/msearch",
	"indices:data/read/mtv", "indices:data/read/scroll*",
}

// defaultIndexActions make a client the owner of its index. They leave out rollover
// and resize, by which it could make indices of other names. Points in time are
// part of data_access.
var defaultIndexActions = []string{
	"data_access", "indices_monitor", "manage_aliases",
	"indices:admin/analyze*", "indices:admin/get", "indices:admin/mappings/get", "indices:admin/validate/query*",
	"indices:admin/refresh*", "indices:admin/flush*", "indices:admin/forcemerge*",
	"indices:admin/create", "indices:admin/delete", "indices:admin/settings/update", "indices:admin/open", "indices:admin/close*",
	"indices:admin/data_stream/create", "indices:admin/data_stream/get", "indices:admin/data_stream/delete",
}

// rightsOf returns the role of a request. That of a group also has the rights of
// the given roles: the group could hold those only through their mappings, which
// are the operator's.
func rightsOf(request relations.ClientRequest, extra []api.Role) api.Role {
	role := api.Role{Cluster: slices.Clone(defaultClusterActions)}
	switch {
	case request.Admin:
		role.Cluster = []string{"cluster_all", "indices_all"}
		role.Indices = []api.IndexPermission{{IndexPatterns: []string{"*"}, AllowedActions: []string{"indices_all"}}}
	case len(request.Entity.Permissions) == 0:
		role.Indices = []api.IndexPermission{{IndexPatterns: []string{request.Index}, AllowedActions: defaultIndexActions}}
	}
	for _, permission := range request.Entity.Permissions {
		role.Indices = append(role.Indices, api.IndexPermission{IndexPatterns: []string{permission.Pattern}, AllowedActions: permission.Actions})
	}
	if request.Entity.Type == relations.EntityGroup {
		for _, other := range extra {
			role.Cluster = append(role.Cluster, other.Cluster...)
			role.Indices = append(role.Indices, other.Indices...)
			role.Tenants = append(role.Tenants, other.Tenants...)
		}
	}
	return role
}
