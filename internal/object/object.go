// Package object keeps what is declared of OpenSearch's API objects in force: users,
// roles, templates, pipelines and the like. Each kind is a declaration in a file kind_*.go.
package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ID names an object.
type ID struct {
	// Kind is a key of the objects option, such as "roles".
	Kind string
	Name string
}

func (id ID) String() string { return id.Kind + "/" + id.Name }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	id.Kind, id.Name, _ = strings.Cut(string(text), "/")
	return nil
}

// Object is what a source wants under one name.
type Object struct {
	// Body is the JSON map that OpenSearch's API takes, less its secrets.
	Body json.RawMessage
	// Secrets go into the body as it is written, each as a text at a JSON pointer such
	// as "/password". The maps on the way there must be in Body.
	Secrets map[string][]byte
	// Adopt allows taking over an object of that name which somebody else has made.
	Adopt bool
}

const maxName = 128

// checkName refuses what the API would take for a pattern, a list or another route.
func checkName(name string) error {
	switch {
	case name == "" || len(name) > maxName:
		return fmt.Errorf("give it a name of 1 to %d bytes", maxName)
	case strings.ContainsAny(name, `*,/\?#%"<>|`) || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New(`use a name without * , / \ ? # % " < > | or unseen characters`)
	case name[0] == '_' || name[0] == '-' || strings.Trim(name, ".") == "" || strings.TrimSpace(name) != name:
		return errors.New("use a name that starts with a letter or a digit, and ends in no space")
	}
	return nil
}

// fields is a JSON map, with numbers as they were written.
type fields map[string]any

func decode(body json.RawMessage) (fields, error) {
	var all fields
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&all); err != nil || all == nil {
		return fields{}, errors.New("its body must be a JSON map")
	}
	return all, nil
}

// fieldsOf is decode for what has been checked, or comes from the API. Nil gives no fields.
func fieldsOf(body json.RawMessage) fields {
	all, _ := decode(body)
	return all
}

// encode gives the same bytes for equal fields.
func (f fields) encode() json.RawMessage {
	body, _ := json.Marshal(f) //nolint:errchkjson // They came from JSON.
	return body
}

// texts returns the items of a list.
func (f fields) texts(key string) []string {
	items, _ := f[key].([]any)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return texts
}

// withSecrets returns the whole body.
func (o Object) withSecrets() (fields, error) {
	body, err := decode(o.Body)
	for pointer, secret := range o.Secrets {
		steps, parent := strings.Split(pointer, "/"), map[string]any(body)
		for i, step := range steps {
			steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
			if i > 0 && i < len(steps)-1 {
				parent, _ = parent[steps[i]].(map[string]any)
			}
		}
		if parent == nil || len(steps) < 2 || steps[0] != "" {
			return nil, fmt.Errorf("its body has no map for the secret %q", pointer)
		}
		parent[steps[len(steps)-1]] = string(secret)
	}
	return body, err
}

// parts lists all that makes an object differ from another.
func (o Object) parts() []string {
	parts := []string{string(o.Body)}
	for _, pointer := range slices.Sorted(maps.Keys(o.Secrets)) {
		parts = append(parts, pointer, string(o.Secrets[pointer]))
	}
	return parts
}

// EachText visits every text in a JSON document, with the dotted keys that lead to it.
func EachText(document json.RawMessage, visit func(key, text string)) {
	var walk func(key string, value any)
	walk = func(key string, value any) {
		switch value := value.(type) {
		case string:
			visit(key, value)
		case []any:
			for _, item := range value {
				walk(key, item)
			}
		case map[string]any:
			for name, child := range value {
				walk(key+"."+name, child)
			}
		}
	}
	walk("", map[string]any(fieldsOf(document)))
}
