package plugins

import (
	"strings"

	"opensearch-charm/internal/setting"
)

// wish is what the operator says of one plugin.
type wish struct {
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
func (w wish) asked() bool {
	return w.on && w.line > 0
}

func optionName(field setting.Field) string {
	_, option, _ := strings.Cut(field.Key, ".")
	return option
}

// readWishes fills in the wish of every known plugin.
func (r *resolver) readWishes() {
	for name, e := range r.known {
		on, set := r.cfg.Switches[e.info.Switch]
		if !set {
			// For all we know, a broken manifest is on by default.
			on = e.info.OnByDefault || e.broken != nil
		}
		r.wishes[name] = wish{on: on}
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
			w := r.wishes[e.info.Name]
			if err := w.add(name, field); err != nil && w.err == nil {
				w.err = badOption("plugins", err)
			}
			r.wishes[e.info.Name] = w
		} else if !unknown[name] {
			unknown[name], field.Key = true, name
			err := field.Errorf("unknown plugin: use one of %s", strings.Join(r.known.names(), ", "))
			r.result.Problems = append(r.result.Problems, badOption("plugins", err))
			r.result.Incomplete = true
		}
	}
}

func (w *wish) add(spelling string, field setting.Field) error {
	if w.line == 0 {
		*w = wish{on: true, line: field.Line, spelling: spelling}
	}
	if spelling != w.spelling {
		return field.Errorf("this is the plugin %q of line %d: remove one of them", w.spelling, w.line)
	}
	whole := field.Key == spelling
	if !whole && optionName(field) != enabledKey {
		w.options = append(w.options, field)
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
	case w.switched && on != w.on:
		return field.Errorf("the plugin is turned both on and off: remove one of them")
	}
	w.on, w.switched = on, true
	return nil
}
