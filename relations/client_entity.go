package relations

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

// The types of entity.
const (
	EntityUser  = "USER"
	EntityGroup = "GROUP"
)

// ClientEntity is what a request says of the user or group to make.
type ClientEntity struct {
	// Type is empty for a request that wants the usual login.
	Type string
	// Secret, if set, is the requirer's. It has the name to use, and perhaps the password.
	Secret juju.SecretID
	// Permissions, if there are any, take the place of the default rights.
	Permissions []EntityPermission
}

// EntityPermission allows actions on the indices that match a pattern.
type EntityPermission struct {
	Pattern string
	Actions []string
}

const maxEntityPermissions = 100

var actionName = regexp.MustCompile(`^[\w*][\w*:/.\[\]-]{0,199}$`)

func (w wireRequest) entity() (ClientEntity, error) {
	entity := ClientEntity{Type: w.EntityType, Secret: juju.SecretID(w.EntitySecret)}
	switch {
	case !slices.Contains([]string{"", EntityUser, EntityGroup}, entity.Type):
		return ClientEntity{}, fmt.Errorf("entity-type %.20q is neither USER nor GROUP", entity.Type)
	case entity.Secret != "" && !strings.HasPrefix(w.EntitySecret, "secret:"):
		// The text may hold a password.
		return ClientEntity{}, errors.New("the requested entity is not in a Juju secret")
	case entity.Type == EntityGroup && entity.Secret == "":
		return ClientEntity{}, errors.New("a GROUP needs a requested entity name")
	}
	var listed []struct {
		Name       string   `json:"resource_name"`
		Type       string   `json:"resource_type"`
		Privileges []string `json:"privileges"`
	}
	if len(w.EntityRights) > 0 && json.Unmarshal(w.EntityRights, &listed) != nil {
		return ClientEntity{}, errors.New("entity-permissions is not a JSON list of resource_name, resource_type and privileges")
	}
	if len(listed) > maxEntityPermissions {
		return ClientEntity{}, fmt.Errorf("entity-permissions has over %d entries", maxEntityPermissions)
	}
	for _, entry := range listed {
		if entry.Type != "index_permissions" {
			return ClientEntity{}, fmt.Errorf("resource_type %.30q is not index_permissions", entry.Type)
		}
		if problem := indexNameProblem(strings.NewReplacer("*", "x", "?", "x").Replace(entry.Name)); problem != "" {
			return ClientEntity{}, fmt.Errorf("resource_name %.60q %s", entry.Name, problem)
		}
		if len(entry.Privileges) == 0 {
			return ClientEntity{}, fmt.Errorf("resource_name %.60q has no privileges", entry.Name)
		}
		for _, action := range entry.Privileges {
			if !actionName.MatchString(action) || strings.HasPrefix(action, "system:") {
				return ClientEntity{}, fmt.Errorf("privilege %.40q is no action or action group that a client may have", action)
			}
		}
		entity.Permissions = append(entity.Permissions, EntityPermission{entry.Name, entry.Privileges})
	}
	return entity, nil
}
