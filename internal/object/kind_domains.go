package object

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// The kinds of the security plugin's domains, which sign a user in and find its backend roles.
const (
	AuthcDomains = "authc_domains"
	AuthzDomains = "authz_domains"
)

const securityConfig = securityAPI + "securityconfig"

func init() {
	// A login's groups are known by the time that it works.
	register(Kind{Name: AuthzDomains, Rank: 200, PluginsOnly: true, InUpgrade: true, List: section("authz").listWithUsers, Put: putAuthz, Delete: section("authz").delete})
	register(Kind{Name: AuthcDomains, Rank: 210, PluginsOnly: true, InUpgrade: true, List: section("authc").listWithUsers, Put: putAuthc, Delete: section("authc").delete})
}

// section is a map of domains in the security plugin's one document. The node applies
// a patch to that, so basic login and all that the operator has put there stay as they
// are. A PUT would store the stars that a GET shows in place of each password.
type section string

func (s section) list(ctx context.Context, c Cluster) (map[string]json.RawMessage, error) {
	var document struct {
		Config struct {
			Dynamic struct{ Authc, Authz map[string]json.RawMessage }
		}
	}
	err := c.Do(ctx, http.MethodGet, securityConfig, nil, &document)
	if s == "authz" {
		return document.Config.Dynamic.Authz, err
	}
	return document.Config.Dynamic.Authc, err
}

func (s section) delete(ctx context.Context, c Cluster, name string, _ json.RawMessage) error {
	return s.patch(ctx, c, "remove", name, nil)
}

type patch struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

func (s section) patch(ctx context.Context, c Cluster, op, name string, value json.RawMessage) error {
	path := "/config/dynamic/" + string(s) + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
	err := c.Do(ctx, http.MethodPatch, securityConfig, []patch{{op, path, value}}, nil)
	if api.HasStatus(err, http.StatusForbidden) {
		return juju.Waiting("waiting for a node with plugins.security.restapi.admin.enabled: drop it from settings, if there")
	}
	return err
}

// takesTokens reports whether a domain believes the name that a request gives it.
func takesTokens(body json.RawMessage) bool {
	var domain struct {
		Backend struct{ Type string } `json:"authentication_backend"`
	}
	return json.Unmarshal(body, &domain) == nil && domain.Backend.Type == "noop"
}

func putAuthc(ctx context.Context, c Cluster, name string, body, shown json.RawMessage) error {
	// Nothing holds up a change to a way in that is open, since that may end a key.
	if shown == nil {
		if err := unmapAdminGroup(ctx, c); err != nil {
			return err
		}
	}
	if takesTokens(body) {
		if err := unmapDashboards(ctx, c); err != nil {
			return err
		}
	}
	return section("authc").put(ctx, c, name, body)
}

func putAuthz(ctx context.Context, c Cluster, name string, body, _ json.RawMessage) error {
	return section("authz").put(ctx, c, name, body)
}

func (s section) put(ctx context.Context, c Cluster, name string, body json.RawMessage) error {
	body, err := withoutInternalUsers(ctx, c, body)
	if err != nil {
		return err
	}
	return s.patch(ctx, c, "add", name, body)
}

// closeWaysIn does the deletions that must not wait for any write, and returns those that are left.
func (p *pass) closeWaysIn(ctx context.Context, deletions []task) ([]task, error) {
	var ways, others []task
	for _, t := range deletions {
		if t.kind.Name == AuthcDomains {
			ways = append(ways, t)
		} else {
			others = append(others, t)
		}
	}
	left, err := p.each(ctx, ways, p.delete)
	return append(left, others...), err
}

// unmapAdminGroup ends the stock mapping by which a provider's group named admin would
// get all_access. It refuses while an internal user would lose that role by it.
func unmapAdminGroup(ctx context.Context, c Cluster) error {
	const group, role = "admin", "all_access"
	const path = securityAPI + "rolesmapping/" + role
	var mappings map[string]struct {
		Users           []string `json:"users,omitempty"`
		Hosts           []string `json:"hosts,omitempty"`
		BackendRoles    []string `json:"backend_roles"`
		AndBackendRoles []string `json:"and_backend_roles,omitempty"`
	}
	if err := get(ctx, c, path, &mappings); err != nil {
		return err
	}
	mapping := mappings[role]
	if !slices.Contains(mapping.BackendRoles, group) {
		return nil
	}
	var users map[string]struct {
		Roles        []string `json:"opendistro_security_roles"`
		BackendRoles []string `json:"backend_roles"`
	}
	if err := c.Do(ctx, http.MethodGet, usersPath, nil, &users); err != nil {
		return err
	}
	losers := slices.DeleteFunc(slices.Sorted(maps.Keys(users)), func(name string) bool {
		return !slices.Contains(users[name].BackendRoles, group) || slices.Contains(users[name].Roles, role)
	})
	if len(losers) > 0 {
		return juju.Blocked("sign-in must unmap the backend role admin: put all_access in opendistro_security_roles of %s", cluster.Some(losers))
	}
	mapping.BackendRoles = slices.DeleteFunc(mapping.BackendRoles, func(name string) bool { return name == group })
	return c.Do(ctx, http.MethodPut, path, mapping, nil)
}

// unmapDashboards removes a mapping that a cluster may have been founded with, by which
// a token named kibanaserver would get that user's role. The user itself keeps the role.
func unmapDashboards(ctx context.Context, c Cluster) error {
	const user, role = "kibanaserver", "kibana_server"
	const path = securityAPI + "rolesmapping/" + role
	var mappings map[string]struct {
		Reserved     bool
		Users, Hosts []string
		BackendRoles []string `json:"backend_roles"`
	}
	if err := get(ctx, c, path, &mappings); err != nil {
		return err
	}
	if m := mappings[role]; !m.Reserved || !slices.Equal(slices.Concat(m.Users, m.Hosts, m.BackendRoles), []string{user}) {
		return nil
	}
	found, err := c.User(ctx, user)
	if err == nil && found != nil && !slices.Contains(found.Roles, role) {
		roles, _ := json.Marshal(append(found.Roles, role))
		err = c.Do(ctx, http.MethodPatch, under(usersPath, user), []patch{{"add", "/opendistro_security_roles", roles}}, nil)
	}
	if err != nil {
		return err
	}
	return c.Do(ctx, http.MethodDelete, path, nil, nil)
}
