package cluster

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
)

// Source is what one plugin or option wants of every node, less its secrets.
type Source struct {
	Settings setting.Map `json:"settings,omitempty"`
	// Install maps a plugin's name to the digest of its zip.
	Install map[string]string `json:"install,omitempty"`
	// IndexTerms give away an index that needs what Install holds. They are kept
	// here because they matter most once the manifest is gone.
	IndexTerms []string `json:"index-terms,omitempty"`
	Unload     []string `json:"unload,omitempty"`
}

// Digest is equal for equal sources.
func (s Source) Digest() string {
	return stored.Digest(s)
}

func (s Source) empty() bool {
	return len(s.Settings)+len(s.Install)+len(s.Unload) == 0
}

// Yielding returns the source without the keys that others give another value.
func (s Source) Yielding(others setting.Map) Source {
	s.Settings = maps.Clone(s.Settings)
	maps.DeleteFunc(s.Settings, func(key string, value setting.Value) bool {
		other, set := others[key]
		return set && !other.Equal(value)
	})
	return s
}

// Accepted is what the leader tells every unit to write into its files.
type Accepted struct {
	// Good holds, by name, the sources as the cluster last accepted them.
	Good map[string]Source `json:"good,omitempty"`
	// Pending holds changes made while no cluster could judge them. They take
	// the place of Good until one can.
	Pending map[string]Source  `json:"pending,omitempty"`
	Refused map[string]Refusal `json:"refused,omitempty"`

	Verdicts setting.Verdicts `json:"verdicts,omitempty"`
	// Covered lists the keys that some node booted with and that are no longer
	// wanted, but whose value a persistent setting hides, so no restart is owed.
	Covered []string `json:"covered,omitempty"`
}

// Refusal is the API's reason for not taking a source.
type Refusal struct {
	Digest string `json:"digest"`
	Reason string `json:"reason"`
}

// Source returns what is to be in the files for one source.
func (a Accepted) Source(name string) Source {
	if source, ok := a.Pending[name]; ok {
		return source
	}
	return a.Good[name]
}

// Names lists the sources that want anything, or did.
func (a Accepted) Names() []string {
	return sets.List(sets.KeySet(a.Good).Union(sets.KeySet(a.Pending)))
}

// Inputs merges all sources.
func (a Accepted) Inputs() node.Inputs {
	inputs := node.Inputs{Settings: setting.Map{}, Install: map[string]string{}}
	// A source that is held at an old state yields its keys to one that is not.
	for _, name := range slices.Concat(a.Names(), slices.Sorted(maps.Keys(a.Pending))) {
		source := a.Source(name)
		maps.Copy(inputs.Settings, source.Settings)
		maps.Copy(inputs.Install, source.Install)
		inputs.Unload = append(inputs.Unload, source.Unload...)
	}
	slices.Sort(inputs.Unload)
	inputs.Unload = slices.Compact(inputs.Unload)
	return inputs
}

// Unjudged takes the wanted sources while the cluster is down, so that a node
// starts with them. Any number of changes collapse into the last. A source that
// the API has refused stays refused until it changes.
func (a Accepted) Unjudged(wanted map[string]Source) Accepted {
	next := a
	next.Pending, next.Refused = map[string]Source{}, map[string]Refusal{}
	for _, name := range slices.AppendSeq(a.Names(), maps.Keys(wanted)) {
		switch source := wanted[name]; source.Digest() {
		case a.Good[name].Digest():
		case a.Refused[name].Digest:
			next.Refused[name] = a.Refused[name]
		default:
			next.Pending[name] = source
		}
	}
	return next
}
