package object

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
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
	register(Kind{Name: AuthzDomains, Rank: 200, PluginsOnly: true, InUpgrade: true, List: listAuthz, Put: putAuthz, Delete: section("authz").delete})
	register(Kind{Name: AuthcDomains, Rank: 210, PluginsOnly: true, InUpgrade: true, List: section("authc").list, Put: putAuthc, Delete: section("authc").delete})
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

func putAuthc(ctx context.Context, c Cluster, name string, body, _ json.RawMessage) error {
	if takesTokens(body) {
		if err := unmapDashboards(ctx, c); err != nil {
			return err
		}
	}
	return section("authc").patch(ctx, c, "add", name, body)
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
	err := c.Do(ctx, http.MethodGet, path, nil, &mappings)
	if err != nil && !api.HasStatus(err, http.StatusNotFound) {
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

// listAuthz shows the users to skip beside each domain, which is so written again when they change.
func listAuthz(ctx context.Context, c Cluster) (map[string]json.RawMessage, error) {
	domains, err := section("authz").list(ctx, c)
	if err != nil || len(domains) == 0 {
		return nil, err
	}
	skipped, err := usersToSkip(ctx, c)
	if err != nil {
		return nil, err
	}
	for name, domain := range domains {
		if domains[name], err = json.Marshal(map[string]any{"domain": domain, "internal_users": skipped}); err != nil {
			return nil, err
		}
	}
	return domains, nil
}

// putAuthz has the domain skip every internal user. A node asks it about whoever signs
// in, in whatever way, so a directory that hangs would hold up the others too.
func putAuthz(ctx context.Context, c Cluster, name string, body, _ json.RawMessage) error {
	skipped, err := usersToSkip(ctx, c)
	if err != nil {
		return err
	}
	var domain map[string]any
	if err := json.Unmarshal(body, &domain); err != nil {
		return err
	}
	backend, _ := domain["authorization_backend"].(map[string]any)
	if config, ok := backend["config"].(map[string]any); ok {
		config["skip_users"] = skipped
	}
	if body, err = json.Marshal(domain); err != nil {
		return err
	}
	return section("authz").patch(ctx, c, "add", name, body)
}

// usersToSkip returns patterns for the internal users. Those of the charm are there before they exist.
func usersToSkip(ctx context.Context, c Cluster) ([]string, error) {
	users, err := c.Users(ctx)
	patterns := []string{"admin", "kibanaserver", clientPrefix + "*"}
	for _, name := range slices.Sorted(maps.Keys(users)) {
		switch {
		case strings.HasPrefix(name, clientPrefix), slices.Contains(patterns[:2], name):
		case strings.ContainsAny(name, "*?/"):
			patterns = append(patterns, `/\Q`+strings.ReplaceAll(name, `\E`, `\E\\E\Q`)+`\E/`)
		default:
			patterns = append(patterns, name)
		}
	}
	return patterns, err
}
