package object

import (
	"encoding/json"
	"errors"
	"strings"
)

// The kinds of the security plugin that other packages know by name.
const (
	Roles        = "roles"
	RoleMappings = "role_mappings"
)

// The marks of what the charm has made for a related client: an attribute of its
// user, and the start of the description of its role and mapping.
const (
	ClientAttribute   = "juju_client_of"
	ClientDescription = "Managed by the Juju application "
)

const (
	securityAPI = "/_plugins/_security/api/"
	// clientPrefix starts the names of the users and roles of related clients.
	clientPrefix = "opensearch-client_"
)

func init() {
	register(Kind{
		Name: "action_groups", Rank: 70, Path: securityAPI + "actiongroups", Check: checkActionGroup,
		UsedBy: []Use{
			{Kind: Roles, Keys: []string{"allowed_actions", "cluster_permissions"}},
			{Kind: "action_groups", Keys: []string{"allowed_actions"}},
		},
	})
	register(Kind{
		Name: "tenants", Rank: 80, Path: securityAPI + "tenants",
		UsedBy: []Use{{Kind: Roles, Keys: []string{"tenant_patterns"}}},
	})
	register(Kind{
		Name: Roles, Rank: 90, Path: securityAPI + "roles", Check: checkNoClient,
		UsedBy: []Use{{Kind: Users, Keys: []string{"opendistro_security_roles"}}, {Kind: RoleMappings}},
	})
	register(Kind{
		Name: RoleMappings, Rank: 110, Path: securityAPI + "rolesmapping", Check: checkNoClient,
		Lists: []string{"users", "backend_roles", "hosts"},
		// Those of the template roles_mapping.yml, in this release or an earlier one.
		Stock: []string{"all_access", "kibana_server", "kibana_user", "logstash", "manage_snapshots", "readall"},
	})
}

func checkNoClient(name string, _ Object) error {
	if strings.HasPrefix(name, clientPrefix) {
		return errors.New("use another name, since this is one for a related client")
	}
	return nil
}

// madeForClient tells a user, role or mapping by the charm's mark, since a client may choose its name.
func madeForClient(shown json.RawMessage) bool {
	var marks struct {
		Description string
		Attributes  map[string]string
	}
	_ = json.Unmarshal(shown, &marks) // Other kinds have neither.
	return marks.Attributes[ClientAttribute] != "" || strings.HasPrefix(marks.Description, ClientDescription)
}

// checkActionGroup keeps a group from standing in for the action of its name, in every role.
func checkActionGroup(name string, _ Object) error {
	if strings.Contains(name, ":") {
		return errors.New("use a name with no colon, since those are for actions")
	}
	return nil
}
