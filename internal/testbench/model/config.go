package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

type option struct {
	Type        string `yaml:"type"`
	Description string `yaml:"description"`
	Default     any    `yaml:"default"`
}

// Setting is one config option of an application, as "juju config" shows it.
type Setting struct {
	Default     any    `json:"default,omitempty"`
	Description string `json:"description"`
	// Source is "default", "user" or "unset".
	Source string `json:"source"`
	Type   string `json:"type"`
	Value  any    `json:"value,omitempty"`
}

func (c *Charm) parseConfig(data []byte) error {
	var file struct {
		Options yaml.Node `yaml:"options"`
	}
	if err := yaml.Unmarshal(data, &file); err != nil {
		return err
	}
	if file.Options.IsZero() {
		return errors.New(`the "options" key is missing`)
	}
	if err := file.Options.Decode(&c.options); err != nil {
		return err
	}
	for name, o := range inOrder(c.options) {
		o.Type = cmp.Or(o.Type, "string")
		var fits bool
		switch o.Type {
		case "string", "secret":
			_, fits = o.Default.(string)
		case "boolean":
			_, fits = o.Default.(bool)
		case "int":
			_, fits = o.Default.(int)
		case "float":
			if whole, ok := o.Default.(int); ok {
				o.Default = float64(whole)
			}
			number, ok := o.Default.(float64)
			fits = ok && !math.IsNaN(number) && !math.IsInf(number, 0)
		default:
			return fmt.Errorf("option %q has unknown type %q", name, o.Type)
		}
		if o.Default != nil && !fits {
			return fmt.Errorf("the default of option %q is not of type %s", name, o.Type)
		}
		c.options[name] = o
	}
	return nil
}

func (o option) parse(text string) (value any, ok bool) {
	switch o.Type {
	case "boolean":
		value, err := strconv.ParseBool(text)
		return value, err == nil
	case "int":
		value, err := strconv.Atoi(text)
		return value, err == nil
	case "float":
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
	case "secret":
		_, err := secretID(text)
		return text, text == "" || err == nil && strings.HasPrefix(text, "secret:")
	}
	return text, true
}

func (c *Charm) option(name string) (option, error) {
	o, ok := c.options[name]
	if !ok {
		return o, fmt.Errorf("unknown option %q (the charm has: %s)", name, listOf(c.options))
	}
	return o, nil
}

func (c *Charm) parseSettings(values map[string]string) (map[string]any, error) {
	parsed := map[string]any{}
	for name, text := range inOrder(values) {
		o, err := c.option(name)
		if err != nil {
			return nil, err
		}
		value, ok := o.parse(text)
		switch {
		case !ok && o.Type == "secret":
			// The operator may have typed the secret itself.
			return nil, fmt.Errorf("option %q expected secret: give the URI that add-secret printed", name)
		case !ok:
			return nil, fmt.Errorf("option %q expected %s, got %q", name, o.Type, text)
		}
		parsed[name] = value
	}
	return parsed, nil
}

// SetConfig sets options from their text form, and returns those named in reset
// to their defaults. It changes nothing if any name or value is wrong.
func (m *Model) SetConfig(appName string, values map[string]string, reset ...string) error {
	defer m.change()()
	app, err := m.liveApp(appName)
	if err != nil {
		return err
	}
	parsed, err := app.charm().parseSettings(values)
	if err != nil {
		return err
	}
	for _, name := range reset {
		if _, err := app.charm().option(name); err != nil {
			return err
		}
		if _, set := values[name]; set {
			return fmt.Errorf("cannot set and reset option %q at once", name)
		}
	}
	for _, name := range reset {
		delete(app.template.config, name)
	}
	maps.Copy(app.template.config, parsed)
	return nil
}

// Config returns every option of an application.
func (m *Model) Config(appName string) (map[string]Setting, error) {
	defer m.read()()
	app, err := m.app(appName)
	if err != nil {
		return nil, err
	}
	settings := map[string]Setting{}
	for name, value := range app.template.settings() {
		o := app.charm().options[name]
		source := "user"
		switch value {
		case nil:
			source = "unset"
		case o.Default:
			source = "default"
		}
		settings[name] = Setting{Default: o.Default, Description: o.Description, Source: source, Type: o.Type, Value: value}
	}
	return settings, nil
}

// settings gives each option's value, which is nil if it has none.
func (t *template) settings() map[string]any {
	settings := map[string]any{}
	for name, o := range t.charm.options {
		settings[name] = o.Default
		if value, ok := t.config[name]; ok {
			settings[name] = value
		}
	}
	return settings
}

// configDigest covers all that config-changed announces.
func (u *unit) configDigest() string {
	return fmt.Sprintf("%#v %t %s", u.pod.template.settings(), u.app.trusted, u.pod.address)
}

// listOf names a map's keys for an error message.
func listOf[V any](entries map[string]V) string {
	return cmp.Or(strings.Join(sortedKeys(entries), ", "), "none")
}
