package access

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/object"
	"opensearch-charm/relations"
)

// ownerAttribute marks a user as one that the named application made for a client.
const ownerAttribute = object.ClientAttribute

const markStart, markEnd = object.ClientDescription, " for a client."

// accounts is the cluster's users and roles, as one pass found them.
type accounts struct {
	api   *api.Client
	app   string
	users map[string]api.User
	roles map[string]api.Role
	// mappings is nil until a name that a client has chosen calls for it.
	mappings map[string]api.RoleMapping
}

func readAccounts(ctx context.Context, client *api.Client, app string) (found *accounts, err error) {
	found = &accounts{api: client, app: app}
	if found.users, err = client.Users(ctx); err != nil {
		return nil, fmt.Errorf("cannot list users: %w", err)
	}
	if found.roles, err = client.Roles(ctx); err != nil {
		return nil, fmt.Errorf("cannot list roles: %w", err)
	}
	return found, nil
}

func (a *accounts) readMappings(ctx context.Context) (err error) {
	if a.mappings == nil {
		if a.mappings, err = a.api.RoleMappings(ctx); err != nil {
			return fmt.Errorf("cannot list role mappings: %w", err)
		}
	}
	return nil
}

// mark is the description that marks a role or a mapping, which have no attributes.
func (a *accounts) mark() string {
	return markStart + a.app + markEnd
}

func (a *accounts) ownsUser(name string) bool {
	return a.users[name].Attributes[ownerAttribute] == a.app
}

func (a *accounts) ownsRole(name string) bool {
	return a.roles[name].Description == a.mark()
}

// offersRole reports whether a client may ask for a role: one of the operator's, and
// none that is built in, opens the security API or is a client's, of any application.
func (a *accounts) offersRole(name string) bool {
	role, exists := a.roles[name]
	ofClient := strings.HasPrefix(role.Description, markStart) && strings.HasSuffix(role.Description, markEnd)
	opensAPI := slices.Contains(adminRoles, name) || slices.ContainsFunc(role.Cluster, func(action string) bool { return strings.HasPrefix(action, "restapi:") })
	return exists && !role.Static && !role.Reserved && !ofClient && !opensAPI
}

// taken says what somebody else has under the name that a request needs, or returns "".
func (a *accounts) taken(ctx context.Context, r request) (string, error) {
	group := r.Entity.Type == relations.EntityGroup
	if _, exists := a.users[r.name]; exists && !a.ownsUser(r.name) && !group {
		return "that user", nil
	}
	if r.Dashboards || a.ownsRole(r.name) {
		return "", nil
	}
	if _, exists := a.roles[r.name]; exists {
		return "that role", nil
	}
	if r.name == r.key {
		return "", nil
	}
	// By its choice of a name, a client must not come by what is meant for somebody else.
	if err := a.readMappings(ctx); err != nil {
		return "", err
	}
	for _, role := range slices.Sorted(maps.Keys(a.mappings)) {
		if mapping := a.mappings[role]; role == r.name && mapping.Description != a.mark() {
			return "the mapping of that role", nil
		} else if !group && slices.ContainsFunc(mapping.Users, func(pattern string) bool { return singlesOut(pattern, r.name) }) {
			return "it from the mapping of role " + role, nil
		}
	}
	return "", nil
}

// singlesOut reports whether a mapping's pattern matches a name, and is not meant for everybody.
func singlesOut(pattern, name string) bool {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	if len(pattern) > 2 && pattern[0] == '/' && pattern[len(pattern)-1] == '/' {
		expression = pattern[1 : len(pattern)-1]
	}
	// An expression that only Java reads may match.
	matches, err := regexp.MatchString("^(?:"+expression+")$", name)
	return pattern != "*" && (matches || err != nil)
}

// mapGroup gives a role to the backend role of its name. It keeps what others have added.
func (a *accounts) mapGroup(ctx context.Context, name string) error {
	if err := a.readMappings(ctx); err != nil {
		return err
	}
	mapping, exists := a.mappings[name]
	if slices.Contains(mapping.BackendRoles, name) {
		return nil
	}
	if mapping.BackendRoles = append(mapping.BackendRoles, name); !exists {
		mapping.Description = a.mark()
	}
	if err := a.api.PutRoleMapping(ctx, name, mapping); err != nil {
		return fmt.Errorf("cannot map role %s: %w", name, err)
	}
	return nil
}

// unmapGroup removes the mapping that mapGroup has made, if there is one.
func (a *accounts) unmapGroup(ctx context.Context, name string) error {
	if strings.HasPrefix(name, clientsEndpoint+"_") {
		return nil
	}
	if err := a.readMappings(ctx); err != nil || a.mappings[name].Description != a.mark() {
		return err
	}
	if err := a.api.DeleteRoleMapping(ctx, name); err != nil {
		return fmt.Errorf("cannot remove the mapping of role %s: %w", name, err)
	}
	return nil
}
