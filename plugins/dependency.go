package plugins

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

// order returns the plugins by name, but each after those that it builds on,
// and for each plugin in a circle of dependencies, that circle.
func (r *resolver) order() (order []*entry, cycles map[string][]string) {
	cycles = map[string][]string{}
	done := map[string]bool{}
	var visit func(name string, trail []string)
	visit = func(name string, trail []string) {
		e := r.known[name]
		if e == nil || done[name] {
			return
		}
		if at := slices.Index(trail, name); at >= 0 {
			circle := slices.Clone(trail[at:])
			for _, member := range circle {
				cycles[member] = circle
			}
			return
		}
		for _, before := range r.buildsOn(e) {
			visit(before, append(trail, name))
		}
		done[name] = true
		order = append(order, e)
	}
	for _, name := range r.known.names() {
		visit(name, nil)
	}
	return order, cycles
}

func (r *resolver) buildsOn(e *entry) []string {
	return slices.Concat(e.info.Dependencies, r.suppliers(e))
}

// suppliers names the wanted plugins that install what e needs and has no
// other way to get.
func (r *resolver) suppliers(e *entry) []string {
	if e.info.Needs == "" || r.in.Has(e.info.Needs) || archiveFor(e.archives, r.in.Version) != nil {
		return nil
	}
	var names []string
	for _, name := range r.known.names() {
		other := r.known[name]
		if other.info.Needs == e.info.Needs && (r.choices[name].on || r.unreadable != nil) &&
			archiveFor(other.archives, r.in.Version) != nil && r.in.Within(other.info.Versions) {
			names = append(names, name)
		}
	}
	return names
}

// offered names the OpenSearch plugins for which a wanted plugin has a zip.
func (r *resolver) offered() []string {
	var names []string
	for _, name := range r.known.names() {
		if e := r.known[name]; r.choices[name].on && archiveFor(e.archives, r.in.Version) != nil && r.in.Within(e.info.Versions) {
			names = append(names, e.info.Needs)
		}
	}
	return names
}

// missingDependency says which plugin that e builds on is not on, and the fix.
func (r *resolver) missingDependency(e *entry) (reason, fix string) {
	for _, name := range r.buildsOn(e) {
		switch dependency := r.source(name); {
		case dependency == nil:
			return fmt.Sprintf("depends on %q, which is not known", name), "add a manifest for that"
		case dependency.State == Disabled:
			return fmt.Sprintf("depends on %q, which is off", name), "turn that on"
		case dependency.State == Unavailable:
			return fmt.Sprintf("depends on %q, which %s", name, dependency.Reason), "make that available"
		}
	}
	return "", ""
}

// holdDependents fails each plugin that builds on a failed one, since what
// that one will keep in force is not known here.
func (r *resolver) holdDependents() {
	for i := range r.result.Sources {
		s := &r.result.Sources[i]
		if s.Plugin == nil || s.State != Enabled {
			continue
		}
		for _, name := range r.buildsOn(r.known[s.Name]) {
			if r.source(name).State == Failed {
				s.fail(juju.Waiting("plugin %q waits for plugin %q, which has failed", s.Name, name).UntilEvent())
				break
			}
		}
	}
}

// checkUnload refuses to unload what a plugin of the image extends, which
// would stop the node from booting, or what a wanted plugin builds on.
func (r *resolver) checkUnload(s *Source) error {
	if len(s.Diff.Unload) == 0 {
		return nil
	}
	var extenders, dependents, reasons []string
	for _, name := range slices.Sorted(maps.Keys(r.in.Installed)) {
		if !slices.Contains(s.Diff.Unload, name) && r.in.Installed[name].requiresAny(s.Diff.Unload) {
			extenders = append(extenders, name)
		}
	}
	for _, name := range r.known.names() {
		e := r.known[name]
		needs := slices.Contains(s.Diff.Unload, e.info.Needs) || s.State == Disabled && slices.Contains(e.info.Dependencies, s.Name)
		if name == s.Name || !needs || !r.choices[name].on {
			continue
		}
		if reason, _ := r.missing(e); reason == "" {
			dependents = append(dependents, name)
		}
	}
	if len(extenders) > 0 {
		reasons = append(reasons, "use an image without "+strings.Join(extenders, ", "))
	}
	if len(dependents) > 0 {
		reasons = append(reasons, "turn off "+strings.Join(dependents, ", "))
	}
	if len(reasons) == 0 {
		return nil
	}
	return juju.Blocked("cannot unload %s while other plugins need it: turn %s back on, or %s",
		strings.Join(s.Diff.Unload, ", "), s.Name, strings.Join(reasons, " and ")).UntilEvent()
}

// requiresAny reports whether the plugin cannot load without one of names.
func (i Installed) requiresAny(names []string) bool {
	return slices.ContainsFunc(i.Extends, func(item string) bool {
		name, flag, _ := strings.Cut(strings.ReplaceAll(item, " ", ""), ";")
		return slices.Contains(names, name) && flag != "optional=true"
	})
}
