package object

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-ldap/ldap/v3"
)

// ldapBackend returns the config of a domain's backend, if that is a directory.
func ldapBackend(domain fields, key string) map[string]any {
	backend, _ := domain[key].(map[string]any)
	if backend["type"] != "ldap" {
		return nil
	}
	config, _ := backend["config"].(map[string]any)
	return config
}

func ldapBackends(domain fields) (login, groups map[string]any) {
	return ldapBackend(domain, "authentication_backend"), ldapBackend(domain, "authorization_backend")
}

// internalUsers has the charm's own before they exist, and leaves out those of related clients.
func internalUsers(ctx context.Context, c Cluster) ([]string, error) {
	users, err := c.Users(ctx)
	names := slices.DeleteFunc(slices.Collect(maps.Keys(users)), func(name string) bool { return strings.HasPrefix(name, clientPrefix) })
	return slices.Compact(slices.Sorted(slices.Values(append(names, "admin", "kibanaserver")))), err
}

// listWithUsers shows the internal users beside each directory's domain, which is so written again when they change.
func (s section) listWithUsers(ctx context.Context, c Cluster) (map[string]json.RawMessage, error) {
	domains, err := s.list(ctx, c)
	if err != nil {
		return nil, err
	}
	for name, domain := range domains {
		if login, groups := ldapBackends(fieldsOf(domain)); login == nil && groups == nil {
			continue
		}
		users, err := internalUsers(ctx, c)
		if err != nil {
			return nil, err
		}
		if domains[name], err = json.Marshal(map[string]any{"domain": domain, "internal_users": users}); err != nil {
			return nil, err
		}
	}
	return domains, nil
}

// withoutInternalUsers keeps a directory's domain off the internal users. A node asks for the groups
// of whoever signs in, in whatever way, so a directory that hangs would hold up the others too.
// And it sends the password of a login that has failed to any entry that the search finds.
func withoutInternalUsers(ctx context.Context, c Cluster, body json.RawMessage) (json.RawMessage, error) {
	domain := fieldsOf(body)
	login, groups := ldapBackends(domain)
	if login == nil && groups == nil {
		return body, nil
	}
	users, err := internalUsers(ctx, c)
	if err != nil {
		return nil, err
	}
	if search, ok := login["usersearch"].(string); ok {
		login["usersearch"] = searchWithout(search, users)
	}
	if groups != nil {
		// A directory takes a login in any case.
		patterns := []string{`/(?i)\Q` + clientPrefix + `\E.*/`}
		for _, name := range users {
			patterns = append(patterns, `/(?i)\Q`+strings.ReplaceAll(name, `\E`, `\E\\E\Q`)+`\E/`)
		}
		groups["skip_users"] = patterns
	}
	return domain.encode(), nil
}

// searchWithout narrows a filter to the entries that it finds for none of the names, and for no related client.
func searchWithout(search string, names []string) string {
	not := func(value string) string { return "(!" + strings.ReplaceAll(search, "{0}", value) + ")" }
	parts := []string{search, not(clientPrefix + "*")}
	for _, name := range names {
		// An attribute such as mail cannot be compared with other text, and the filter would then find nobody.
		if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
			// A node expands what is in braces.
			parts = append(parts, not(strings.ReplaceAll(ldap.EscapeFilter(name), "{", `\7b`)))
		}
	}
	return "(&" + strings.Join(parts, "") + ")"
}
