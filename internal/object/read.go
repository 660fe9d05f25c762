package object

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/usersecret"
	"opensearch-charm/juju"
)

// The keys of a declaration that are the charm's, and no part of the body.
const (
	adoptKey = "adopt"
	// SecretKey names the Juju secret that has a user's password, under PasswordKey.
	SecretKey   = "password_secret"
	PasswordKey = "password"
)

// Option is what the objects option says.
type Option struct {
	Source
	// PasswordSecrets holds, by user, the secret that has its password.
	PasswordSecrets map[string]juju.SecretID
	// Mistakes are in the order of their lines.
	Mistakes []error
}

// ReadOption reads as much of the option as it can. Only a blank text gives no map of
// objects, so that "{}" can take over from another application.
func ReadOption(text string) Option {
	o := Option{Source: Source{Name: OptionSource}, PasswordSecrets: map[string]juju.SecretID{}}
	if strings.TrimSpace(text) == "" {
		return o
	}
	root, err := setting.ParseLarge(text)
	if err != nil {
		o.Partial, o.Mistakes = true, []error{err}
		return o
	}
	o.Objects = map[ID]*Object{}
	declarations, misplaced := Declarations(root)
	o.Partial, o.Mistakes = len(misplaced) > 0, misplaced
	for _, d := range declarations {
		if o.Objects[d.ID], err = o.read(d); err != nil {
			o.Mistakes = append(o.Mistakes, d.Errorf(err))
		}
	}
	slices.SortStableFunc(o.Mistakes, func(a, b error) int { return lineOf(a) - lineOf(b) })
	return o
}

func lineOf(err error) int {
	mistake, _ := errors.AsType[*setting.Error](err)
	return mistake.Line
}

func (o Option) read(d Declaration) (*Object, error) {
	if d.Body.Kind != setting.Mapping {
		return nil, errors.New("give its body as a map, with no quotes around it")
	}
	body, _ := d.Body.Plain(nil).(map[string]any)
	if uri, given := body[SecretKey]; given && d.ID.Kind == Users {
		text, _ := uri.(string)
		if text = strings.TrimSpace(text); !usersecret.IsURI(text) {
			return nil, errors.New(`give password_secret the "secret:..." URI that juju add-secret prints`)
		}
		o.PasswordSecrets[d.ID.Name] = juju.SecretID(text)
		delete(body, SecretKey)
	}
	return d.Object(body)
}

// Declaration is one object in a document.
type Declaration struct {
	ID   ID
	Line int
	Body *setting.Node
}

// Declarations takes apart a map from kind to name to body. A mistake is in the map
// itself, so that nobody can tell which objects were meant there.
func Declarations(root *setting.Node) (all []Declaration, mistakes []error) {
	for _, kind := range root.Fields {
		switch {
		case !slices.Contains(offered(), kind.Key):
			mistakes = append(mistakes, kind.Errorf("unknown kind: use one of %s", strings.Join(offered(), ", ")))
		case kind.Value.Kind != setting.Mapping && kind.Value.Kind != setting.Null:
			mistakes = append(mistakes, kind.Errorf("give it a map from each name to its body"))
		default:
			for _, named := range kind.Value.Fields {
				if named.Value.Kind == setting.Null {
					named.Value = &setting.Node{Kind: setting.Mapping}
				}
				all = append(all, Declaration{ID{kind.Key, named.Key}, named.Line, named.Value})
			}
		}
	}
	return all, mistakes
}

// Errorf places a mistake at the declaration.
func (d Declaration) Errorf(err error) error {
	return &setting.Error{Line: d.Line, Key: d.ID.String(), Problem: err.Error()}
}

// Object checks the declaration with a body that has been read from it.
func (d Declaration) Object(body map[string]any) (*Object, error) {
	o := new(Object)
	if adopt, given := body[adoptKey]; given {
		var ok bool
		text, _ := adopt.(string)
		if o.Adopt, ok = adopt.(bool); !ok {
			o.Adopt, ok = setting.Bool(text)
		}
		if !ok {
			return nil, errors.New("set adopt to true or false")
		}
	}
	body = maps.Clone(body)
	delete(body, adoptKey)
	o.Body = fields(body).encode()
	kind, _ := kindNamed(d.ID.Kind)
	if err := kind.check(d.ID.Name, *o); err != nil {
		return nil, err
	}
	return o, nil
}
