package builtin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"opensearch-charm/internal/object"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

const rolesMappingOption = "roles_mapping"

func init() { plugins.Register(rolesMapping{}) }

// rolesMapping gives roles to the subjects of tokens. It is a plugin of its own so
// that a mistake in its option cannot keep a way in open whose relation has gone.
type rolesMapping struct{}

func (rolesMapping) Info() plugins.Info {
	return plugins.Info{
		Name: "roles-mapping", Description: "Gives the subjects in the roles_mapping option their roles.", OnByDefault: true,
		CharmOptions: map[string]string{rolesMappingOption: "{}"},
	}
}

func (rolesMapping) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	if !in.Enabled {
		return plugins.Diff{}, nil
	}
	text, err := in.CharmOption(rolesMappingOption)
	if err != nil {
		return plugins.Diff{}, err
	}
	subjects, mistakes := parseRolesMapping(text)
	for i, mistake := range mistakes {
		mistakes[i] = juju.Blocked("fix the roles_mapping option: %v", mistake).UntilEvent()
	}
	diff := plugins.Diff{Objects: map[plugins.ObjectID]*plugins.Object{}}
	for role, users := range subjects {
		diff.Objects[plugins.ObjectID{Kind: object.RoleMappings, Name: role}] = plugins.NewObject(map[string][]string{"users": users})
	}
	return diff, errors.Join(mistakes...)
}

// parseRolesMapping reads a map from a subject to a role or a list of them, and returns each role's subjects.
func parseRolesMapping(text string) (subjects map[string][]string, mistakes []error) {
	root, err := setting.Parse(text)
	if err != nil {
		return nil, []error{err}
	}
	subjects = map[string][]string{}
	for _, field := range root.Fields {
		roles := field.Value.Items
		if field.Value.Kind != setting.Sequence {
			roles = []*setting.Node{field.Value}
		}
		subject := field.Key
		switch {
		case subject == "", strings.ContainsAny(subject, "*?"), strings.HasPrefix(subject, "/") && strings.HasSuffix(subject, "/"), strings.Contains(subject, "${env"):
			// As a pattern it would match the charm's own users too.
			mistakes = append(mistakes, field.Errorf("give a subject's name, and no pattern"))
		case slices.ContainsFunc(roles, func(role *setting.Node) bool {
			return role.Kind != setting.Scalar || strings.TrimSpace(role.Text) == ""
		}):
			mistakes = append(mistakes, field.Errorf("give a role's name, or a list of them"))
		default:
			for _, role := range roles {
				name := strings.TrimSpace(role.Text)
				subjects[name] = slices.Compact(slices.Sorted(slices.Values(append(subjects[name], subject))))
			}
		}
	}
	return subjects, mistakes
}
