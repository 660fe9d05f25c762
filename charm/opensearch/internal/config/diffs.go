package config

import (
	"maps"

	"opensearch-charm/plugins"
)

// Diffs returns the objects and files of each plugin, less those that it deletes. It leaves
// out a plugin that wants none and may not have been chosen, so that what a former main declared stays.
func (p *Part) Diffs() map[string]plugins.Diff {
	diffs := map[string]plugins.Diff{}
	for _, source := range p.sources.resolution.Sources {
		if source.Plugin == nil || p.sources.keepsLastGood(source.Name) {
			continue
		}
		diff := plugins.Diff{Objects: declaredIn(source.Diff.Objects), Files: declaredIn(source.Diff.Files)}
		if len(diff.Objects)+len(diff.Files) > 0 || source.Related || p.Unit.Options.Plugins != "" {
			diffs[source.Name] = diff
		}
	}
	return diffs
}

// Unknown reports whether nobody can tell in this pass what a plugin wants.
func (p *Part) Unknown(plugin string) bool { return p.sources.keepsLastGood(plugin) }

// declaredIn leaves out what a diff deletes. The result is never nil.
func declaredIn[K comparable, V any](all map[K]*V) map[K]*V {
	declared := map[K]*V{}
	maps.Copy(declared, all)
	maps.DeleteFunc(declared, func(_ K, value *V) bool { return value == nil })
	return declared
}
