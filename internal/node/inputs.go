package node

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"opensearch-charm/internal/setting"
)

// Inputs are the operator's choices that a node reads when it starts. They are
// the same for every unit, and they are what goes back if a node fails to boot.
type Inputs struct {
	Settings setting.Map `json:"settings,omitempty"`
	Heap     Heap        `json:"heap"`
	Roles    Roles       `json:"roles,omitempty"`
	// Install maps a plugin's name to the digest of its zip.
	Install map[string]string `json:"install,omitempty"`
	// Unload names plugins of the image, in order.
	Unload []string `json:"unload,omitempty"`

	JVMOptions JVMOptions `json:"jvm-options,omitempty"`
}

// apiOnly reports whether a setting stays out of the node's file. Those of a remote
// cluster do, since a node that finds them there does not start while that cluster is down.
func apiOnly(key string) bool {
	rest, remote := strings.CutPrefix(key, "cluster.remote.")
	return remote && strings.Contains(rest, ".") && rest != "node.attr"
}

// InFile returns the settings that the node's file holds.
func (in Inputs) InFile() setting.Map {
	settings := maps.Clone(in.Settings)
	maps.DeleteFunc(settings, func(key string, _ setting.Value) bool { return apiOnly(key) })
	return settings
}

// Static returns the inputs without the settings that the API is known to set.
func (in Inputs) Static(verdicts setting.Verdicts) Inputs {
	in.Settings = maps.Clone(in.Settings)
	maps.DeleteFunc(in.Settings, func(key string, _ setting.Value) bool { return verdicts.Live(key) })
	return in
}

// WithLive returns the static part of in with the live settings of other.
func (in Inputs) WithLive(other Inputs, verdicts setting.Verdicts) Inputs {
	merged := setting.Map{}
	maps.Copy(merged, in.Static(verdicts).Settings)
	for key, value := range other.Settings {
		if verdicts.Live(key) {
			merged[key] = value
		}
	}
	in.Settings = merged
	return in
}

// SameStatic reports whether both differ only in what the API sets.
func (in Inputs) SameStatic(other Inputs, verdicts setting.Verdicts) bool {
	return maps.EqualFunc(in.Static(verdicts).Settings, other.Static(verdicts).Settings, setting.Value.Equal) &&
		in.sameOwn(other) && in.samePlugins(other)
}

// sameOwn compares what each application of a cluster chooses for itself.
func (in Inputs) sameOwn(other Inputs) bool {
	return in.Heap == other.Heap && slices.Equal(in.Roles, other.Roles) && slices.Equal(in.JVMOptions, other.JVMOptions)
}

func (in Inputs) withOwn(other Inputs) Inputs {
	in.Heap, in.Roles, in.JVMOptions = other.Heap, other.Roles, other.JVMOptions
	return in
}

func (in Inputs) samePlugins(other Inputs) bool {
	return maps.Equal(in.Install, other.Install) && slices.Equal(in.Unload, other.Unload)
}

// ChangedSince names the settings that are new, gone, or have another value.
func (in Inputs) ChangedSince(before Inputs) []string {
	var keys []string
	for _, key := range sets.List(sets.KeySet(in.Settings).Union(sets.KeySet(before.Settings))) {
		now, has := in.Settings[key]
		if then, had := before.Settings[key]; has != had || !now.Equal(then) {
			keys = append(keys, key)
		}
	}
	return keys
}
