package plugins

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/internal/configfile"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/setting"
)

func init() {
	formats.add("manifest format", "2", readV2)
}

// v2 reads format 2, which is format 1 with files and objects.
type v2 struct{ v1 }

func readV2(m *manifest, folder Folder, root *setting.Node) error {
	v := v2{v1{m, folder, new([]string)}}
	m.large = map[string]*File{}
	return v.read(root, registry[reader]{"files": eachField(v.readFile), "objects": v.readObjects})
}

func (v v2) readFile(field setting.Field) error {
	if err := configfile.CheckPath(field.Key); err != nil {
		return err
	}
	large := &File{folder: v.folder}
	var text expression
	err := readFields(field.Value, registry[reader]{
		"file":   intoText(&large.name, checkFileName),
		"sha256": intoText(&large.digest, checkDigest),
		"text": func(node *setting.Node) (err error) {
			if node.Kind != setting.Scalar {
				return errors.New("must be a single value")
			}
			text, err = templateV1{options: v.info.Options, secure: true}.text(node.Text)
			return err
		},
	})
	switch {
	case err != nil:
		return err
	case text == nil && large.name != "" && large.digest != "":
		large.digest = strings.ToLower(large.digest)
		v.large[large.digest] = large
	case text == nil || large.name+large.digest != "":
		return errors.New("give it either text, or file and sha256")
	}
	v.additions = append(v.additions, func(in Input, diff *Diff) error {
		file := large
		if text != nil {
			value, err := text(in)
			if err == nil && value != nil && value.IsList() {
				err = errors.New("a file cannot be a list: use join in its template")
			}
			if err != nil {
				return fmt.Errorf("%q: %w", field.Key, err)
			} else if value == nil {
				return nil
			}
			file = &File{Content: []byte(value.String())}
		}
		if diff.Files == nil {
			diff.Files = map[string]*File{}
		}
		diff.Files[field.Key] = file
		return nil
	})
	return nil
}

func (v v2) readObjects(node *setting.Node) error {
	if node.Kind != setting.Mapping {
		return errors.New("must be a map")
	}
	declarations, mistakes := object.Declarations(node)
	if len(mistakes) > 0 {
		return mistakes[0]
	}
	for _, d := range declarations {
		b := body{Declaration: d, options: v.info.Options, templates: map[*setting.Node]expression{}}
		if err := b.compile(); err != nil {
			return d.Errorf(err)
		}
		v.additions = append(v.additions, func(in Input, diff *Diff) error {
			o, err := b.fill(in)
			if err != nil {
				return fmt.Errorf("%q: %w", d.ID, err)
			}
			if diff.Objects == nil {
				diff.Objects = map[ObjectID]*Object{}
			}
			diff.Objects[d.ID] = o
			return nil
		})
	}
	return nil
}

// body is an object in a manifest. Its templates fill parsed values, so no option can
// change its shape.
type body struct {
	object.Declaration
	options   []Option
	templates map[*setting.Node]expression
	// password is the option of type secret that a user's password comes from.
	password string
}

// ours matches a template of the manifest's. The {{field}} of OpenSearch's own Mustache stays text.
var ours = regexp.MustCompile(`\{\{-?\s*(\.\w|(` + strings.Join(functionsV1.names(), "|") + `)\s)`)

// soleOption matches a template that is one option and nothing else.
var soleOption = regexp.MustCompile(`^\{\{\s*\.(\w+)\s*\}\}$`)

func (b *body) compile() (err error) {
	if b.Body.Kind != setting.Mapping {
		return errors.New("give its body as a map, with no quotes around it")
	}
	if field, given := fieldOf(b.Body, object.SecretKey); given && b.ID.Kind == object.Users {
		if b.password = b.optionIn(field.Value).Name; b.optionIn(field.Value).Type != SecretOption {
			return fmt.Errorf(`write %s: "{{ .option }}", with an option of type secret`, object.SecretKey)
		}
		b.Body = &setting.Node{Kind: setting.Mapping, Fields: slices.DeleteFunc(slices.Clone(b.Body.Fields), func(f setting.Field) bool { return f == field })}
	}
	b.Body.Plain(func(node *setting.Node) (any, bool) {
		if node.Kind == setting.Scalar && err == nil && ours.MatchString(node.Text) {
			b.templates[node], err = templateV1{options: b.options}.text(node.Text)
		}
		return nil, false
	})
	if err == nil {
		// With no option set, this checks the name and all that is fixed.
		_, err = b.fill(Input{})
	}
	return err
}

func (b *body) optionIn(node *setting.Node) Option {
	found := soleOption.FindStringSubmatch(node.Text)
	if at := slices.IndexFunc(b.options, func(o Option) bool { return found != nil && o.Name == found[1] }); at >= 0 {
		return b.options[at]
	}
	return Option{}
}

func (b *body) fill(in Input) (*Object, error) {
	var failure error
	fields, _ := b.Body.Plain(func(node *setting.Node) (any, bool) {
		render, isTemplate := b.templates[node]
		if !isTemplate {
			return nil, false
		}
		value, err := render(in)
		if failure = errors.Join(failure, err); value == nil || err != nil {
			return setting.Omitted{}, true
		}
		return typed(*value, b.optionIn(node).Type), true
	}).(map[string]any)
	if failure != nil {
		return nil, failure
	}
	o, err := b.Object(fields)
	if err == nil && in.Option(b.password) != nil {
		var password string
		password, err = in.Secret(b.password, object.PasswordKey)
		o.Secrets = object.PasswordSecret(password)
	}
	return o, err
}

// typed gives a value the JSON type of the option that it is.
func typed(value Value, option OptionType) any {
	switch text := value.String(); {
	case value.IsList():
		return append([]string{}, value.Items()...)
	case (option == BoolOption || option == IntOption || option == NumberOption) && json.Valid([]byte(text)):
		return json.RawMessage(text)
	default:
		return text
	}
}
