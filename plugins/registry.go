package plugins

import (
	"fmt"
	"maps"
	"slices"
)

// registry holds what Go files add from their init functions, by name.
type registry[T any] map[string]T

func (r registry[T]) add(what, name string, item T) {
	if _, taken := r[name]; taken {
		panic(fmt.Sprintf("plugins: %s %q is registered twice", what, name))
	}
	r[name] = item
}

func (r registry[T]) names() []string {
	return slices.Sorted(maps.Keys(r))
}

var builtin = registry[Plugin]{}

// Register adds a built-in plugin. Call it from init. It panics if the name is
// taken.
func Register(p Plugin) {
	builtin.add("plugin", p.Info().Name, p)
}

// Builtin returns the registered plugins in order of name. It does no I/O.
func Builtin() []Plugin {
	var all []Plugin
	for _, name := range builtin.names() {
		all = append(all, builtin[name])
	}
	return all
}
