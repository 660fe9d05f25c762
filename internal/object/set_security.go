package object

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
)

// SecurityIndex is where the security plugin keeps its objects.
const SecurityIndex = ".opendistro_security"

// securityKinds has, by kind, its document in the security index and the fields that its API
// takes. The flags are left out: nobody could change or delete what came back as reserved.
var securityKinds = map[string]struct {
	document string
	fields   []string
}{
	"action_groups": {"actiongroups", []string{"description", "type", "allowed_actions"}},
	"tenants":       {"tenants", []string{"description"}},
	Roles:           {"roles", []string{"description", "cluster_permissions", "index_permissions", "tenant_permissions"}},
	Users:           {"internalusers", []string{"description", "hash", "attributes", "backend_roles", userRoles}},
	RoleMappings:    {"rolesmapping", []string{"description", "users", "hosts", "backend_roles", "and_backend_roles"}},
}

const userRoles = "opendistro_security_roles"

// ReadSecurity reads the security index or a copy of it, since no API shows the hash of a password.
func ReadSecurity(ctx context.Context, client *api.Client, index string) (Set, error) {
	set := Set{}
	for _, kind := range slices.Sorted(maps.Keys(securityKinds)) {
		document := securityKinds[kind].document
		var answer struct {
			Source map[string][]byte `json:"_source"`
		}
		var all map[string]json.RawMessage
		err := client.Do(ctx, http.MethodGet, "/"+index+"/_doc/"+document, nil, &answer)
		if err == nil {
			err = json.Unmarshal(answer.Source[document], &all)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the %s: %w", kind, err)
		}
		delete(all, "_meta")
		for name, body := range all {
			set[ID{kind, name}] = body
		}
	}
	return set, nil
}

// ExportSecurity returns the cluster's own, with the static ones that the index lacks.
func ExportSecurity(ctx context.Context, client *api.Client) (Set, error) {
	set, err := Export(ctx, client, slices.Sorted(maps.Keys(securityKinds)))
	if err != nil {
		return nil, err
	}
	indexed, err := ReadSecurity(ctx, client, SecurityIndex)
	maps.Copy(set, indexed.Of([]string{Users}))
	return set, err
}

// writable returns what the security API takes of a body.
func writable(kind string, body fields) fields {
	taken := fields{}
	for _, name := range securityKinds[kind].fields {
		if body[name] != nil {
			taken[name] = body[name]
		}
	}
	if len(taken) == 0 {
		// It takes no empty body.
		taken["description"] = ""
	}
	return taken
}

// pruned drops what the security plugin adds or leaves out at will: nulls, and empty texts, lists and maps.
func pruned(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, child := range value {
			if child = pruned(child); child != nil {
				kept[key] = child
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		var kept []any
		for _, item := range value {
			kept = append(kept, pruned(item))
		}
		if len(kept) > 0 {
			return kept
		}
	default:
		if value != "" {
			return value
		}
	}
	return nil
}

func serviceAccount(body json.RawMessage) bool {
	attributes, _ := fieldsOf(body)["attributes"].(map[string]any)
	return strings.EqualFold(fmt.Sprint(attributes["service"]), "true")
}

// patchUser keeps the token of a service account, for which a PUT takes no hash.
func patchUser(ctx context.Context, client *api.Client, name string, body json.RawMessage) error {
	pointer := "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
	return client.Do(ctx, http.MethodPatch, usersPath, []fields{{"op": "add", "path": pointer, "value": body}}, nil)
}
