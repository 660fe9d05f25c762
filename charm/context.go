package charm

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opensearch-charm/containers"
	"opensearch-charm/juju"
)

// AddContext offers values to templates under a name.
func (c *Charm) AddContext(name string, values func() (any, error)) {
	c.contexts[name] = values
}

// AddConfigContext offers the charm's options to templates under a name.
func (c *Charm) AddConfigContext(name string) {
	c.AddContext(name, func() (any, error) {
		var options map[string]option
		if err := c.Juju.Config(&options); err != nil {
			return nil, err
		}
		values := make(map[string]any, len(options))
		for key, option := range options {
			values[identifier(key)] = option.value
		}
		return values, nil
	})
}

// Render fills a template with every context, and with that of each ready
// relation under its endpoint's name. In the names of endpoints and options,
// "-" becomes "_". A template tests for an optional relation with
// `{{with index . "name"}}`.
func (c *Charm) Render(template string) ([]byte, error) {
	return c.render(template, func(string) bool { return true })
}

// RenderWith is Render with only the named contexts and endpoints. Reading a
// relation costs calls to Juju, which a charm with many can spare this way.
func (c *Charm) RenderWith(names ...string) containers.Render {
	return func(template string) ([]byte, error) {
		return c.render(template, func(name string) bool { return slices.Contains(names, name) })
	}
}

func (c *Charm) render(template string, offered func(name string) bool) ([]byte, error) {
	data := map[string]any{}
	for endpoint, handler := range c.relations {
		if !offered(endpoint) {
			continue
		}
		// Why a relation is not ready is the relations step's to report. One that
		// cannot be read is no reason to render a file without it.
		ready, err := handler.Ready()
		if err == nil && !ready || errors.As(err, new(juju.Status)) {
			continue
		}
		var values any
		if err == nil {
			values, err = handler.Context()
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read relation %q: %w", endpoint, err)
		}
		data[identifier(endpoint)] = values
	}
	for name, read := range c.contexts {
		if !offered(name) {
			continue
		}
		values, err := read()
		if err != nil {
			return nil, fmt.Errorf("cannot read context %q: %w", name, err)
		}
		data[name] = values
	}
	return c.Templates.Render(template, data)
}

func identifier(name string) string {
	return strings.ReplaceAll(name, "-", "_")
}

// option keeps an integer an integer, where encoding/json would make it a float
// that prints as 1e+06.
type option struct{ value any }

func (o *option) UnmarshalJSON(data []byte) error {
	var whole int64
	if json.Unmarshal(data, &whole) == nil {
		o.value = whole
		return nil
	}
	return json.Unmarshal(data, &o.value)
}
