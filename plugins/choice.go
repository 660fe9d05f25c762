package plugins

import (
	"strings"

	"opensearch-charm/internal/setting"
)

// choice is what the operator says of one plugin.
type choice struct {
	on bool
	// line is that of the plugin's entry in the plugins option, or 0 if it has none.
	line int
	// options are fields of the form <plugin>.<option>.
	options []setting.Field
	err     error

	// spelling is the name or alias of the entry.
	spelling string
	// switched says that the entry holds true or false.
	switched bool
}

// asked reports whether the plugins option itself turns the plugin on.
func (c choice) asked() bool {
	return c.on && c.line > 0
}

func optionName(field setting.Field) string {
	_, option, _ := strings.Cut(field.Key, ".")
	return option
}

// readChoices fills in the choice of every known plugin.
func (r *resolver) readChoices() {
	for name, e := range r.known {
		on, set := r.cfg.Switches[e.info.Switch]
		if !set {
			// For all we know, a broken manifest is on by default.
			on = e.info.OnByDefault || e.broken != nil
		}
		r.choices[name] = choice{on: on}
	}
	root, err := setting.Parse(r.cfg.Plugins)
	var fields []setting.Field
	if err == nil {
		fields, err = root.Flatten()
	}
	if err != nil {
		status := badOption("plugins", err)
		r.unreadable = status
		r.result.Problems = append(r.result.Problems, status)
		r.result.Incomplete = true
		return
	}
	unknown := map[string]bool{}
	for _, field := range fields {
		name, _, _ := strings.Cut(field.Key, ".")
		if e := r.lookup(name); e != nil {
			c := r.choices[e.info.Name]
			if err := c.add(name, field); err != nil && c.err == nil {
				c.err = badOption("plugins", err)
			}
			r.choices[e.info.Name] = c
		} else if !unknown[name] {
			unknown[name], field.Key = true, name
			err := field.Errorf("unknown plugin: use one of %s", strings.Join(r.known.names(), ", "))
			r.result.Problems = append(r.result.Problems, badOption("plugins", err))
			r.result.Incomplete = true
		}
	}
}

func (c *choice) add(spelling string, field setting.Field) error {
	if c.line == 0 {
		*c = choice{on: true, line: field.Line, spelling: spelling}
	}
	if spelling != c.spelling {
		return field.Errorf("this is the plugin %q of line %d: remove one of them", c.spelling, c.line)
	}
	whole := field.Key == spelling
	if !whole && optionName(field) != enabledKey {
		c.options = append(c.options, field)
		return nil
	}
	if whole && field.Value.Kind == setting.Mapping {
		return nil
	}
	on, ok := setting.Bool(field.Value.Text)
	switch {
	case !ok && whole:
		return field.Errorf("must be true, false or a map of options")
	case !ok:
		return field.Errorf("must be true or false")
	case c.switched && on != c.on:
		return field.Errorf("the plugin is turned both on and off: remove one of them")
	}
	c.on, c.switched = on, true
	return nil
}
