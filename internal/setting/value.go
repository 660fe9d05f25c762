// Package setting holds the values of OpenSearch settings, and reads the YAML
// in which operators write them.
package setting

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Value is a text or a list of texts. OpenSearch keeps numbers and booleans as
// text too, so "1.10" never becomes "1.1".
type Value struct {
	items []string
	list  bool
}

// Text returns a single value.
func Text(text string) Value {
	return Value{items: []string{text}}
}

// List returns a list value.
func List(items ...string) Value {
	return Value{items: append([]string{}, items...), list: true}
}

// Items returns the texts of a list, or the one text of a single value.
func (v Value) Items() []string {
	return slices.Clone(v.items)
}

// IsList reports whether the value is a list.
func (v Value) IsList() bool {
	return v.list
}

// Equal reports whether both values are written the same.
func (v Value) Equal(other Value) bool {
	return v.list == other.list && slices.Equal(v.items, other.items)
}

// String returns the value for people to read.
func (v Value) String() string {
	if v.list {
		return "[" + strings.Join(v.items, ", ") + "]"
	}
	return strings.Join(v.items, "")
}

// MarshalJSON writes a string or a list of strings.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.list {
		return json.Marshal(v.items)
	}
	return json.Marshal(v.String())
}

// UnmarshalJSON reads a string or a list of strings. As for any type, null
// leaves the value as it is.
func (v *Value) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var text string
	if json.Unmarshal(data, &text) == nil {
		*v = Text(text)
		return nil
	}
	var items []string
	if err := json.Unmarshal(data, &items); err != nil {
		return fmt.Errorf("cannot decode a setting: %w", err)
	}
	*v = List(items...)
	return nil
}

// Map holds settings by their dotted keys.
type Map map[string]Value
