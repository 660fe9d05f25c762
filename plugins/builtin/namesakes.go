package builtin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// warnOfNamesakes names the internal users whose rights a token of their name would get. A mapping
// matches a name however its bearer has signed in, and while it has a directory a node caches backend roles so too.
func warnOfNamesakes(ctx context.Context, in plugins.Input, c plugins.Cluster) error {
	directories, err := in.Juju.Relations(ldapEndpoint)
	if err != nil {
		return err
	}
	var users map[string]struct {
		BackendRoles []string `json:"backend_roles"`
	}
	if err := c.Do(ctx, http.MethodGet, "/_plugins/_security/api/internalusers", nil, &users); err != nil {
		return fmt.Errorf("cannot list users: %w", err)
	}
	var mappings map[string]struct{ Users []string }
	if err := c.Do(ctx, http.MethodGet, "/_plugins/_security/api/rolesmapping", nil, &mappings); err != nil {
		return fmt.Errorf("cannot list role mappings: %w", err)
	}
	mapped := map[string]bool{}
	for _, mapping := range mappings {
		for _, name := range mapping.Users {
			mapped[name] = true
		}
	}
	warn := func(what string, exposed func(name string) bool) error {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(users)), func(name string) bool { return !exposed(name) })
		if len(names) == 0 {
			return nil
		}
		return juju.Blocked("a token could get its namesake's %s: use opendistro_security_roles instead, for %s", what, cluster.Some(names))
	}
	return errors.Join(
		warn("mapped roles", func(name string) bool { return mapped[name] }),
		warn("backend_roles", func(name string) bool { return len(directories) > 0 && len(users[name].BackendRoles) > 0 }),
	)
}
