package plugins

import (
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

// APIError is an answer of OpenSearch other than 2xx.
type APIError = api.Error

// Value is the value of a setting: a text, or a list of texts.
type Value = setting.Value

// Diff is all that one plugin wants of the nodes. A nil value deletes its key,
// so turning a plugin off is the same operation as turning it on.
type Diff struct {
	Settings map[string]*Value
	// Secrets are keystore entries.
	Secrets map[string][]byte
	// TrustedCAs are PEM certificates that the JVM trusts beside the public ones.
	TrustedCAs []string
	// Install is an OpenSearch plugin to add to those of the image.
	Install *Archive
	// Unload names OpenSearch plugins of the image that the node must not load.
	Unload []string
	// Files go into every node's config folder, by their paths there.
	Files map[string]*File
	// Objects are users, roles, templates and the like.
	Objects map[ObjectID]*Object
}

// Text returns a single value for a Diff.
func Text(text string) *Value {
	return new(setting.Text(text))
}

// List returns a list value for a Diff.
func List(items ...string) *Value {
	return new(setting.List(items...))
}

// Input is what a plugin works from.
type Input struct {
	// Juju reads the plugin's relations, secrets and action parameters.
	Juju *juju.Client
	// Version is that of OpenSearch, such as "3.5.0".
	Version string
	// Installed holds the OpenSearch plugins and modules of the image as it
	// was shipped, whatever the charm has installed or unloaded since.
	Installed map[string]Installed
	// Added names the OpenSearch plugins that every node installs from a zip when
	// it starts. One that is running may have yet to restart.
	Added []string
	// Offered names those for which a plugin that is on has a zip. The manager sets it.
	Offered []string
	// Enabled says whether the plugin is on. The manager sets it.
	Enabled bool
	// Options holds the plugin's validated options, with their defaults. It is
	// empty when the plugin is off. The manager sets it.
	Options map[string]Value
	// Remembered is what the plugin last gave Cluster.Remember. The manager sets it.
	Remembered string
}

// CharmOption returns a text option of the charm.
func (in Input) CharmOption(name string) (string, error) {
	var all map[string]any
	err := in.Juju.Config(&all)
	text, _ := all[name].(string)
	return text, err
}

// Installed is an OpenSearch plugin or module of the image.
type Installed struct {
	// Extends holds the items of extended.plugins in its descriptor, as they
	// are written there, such as "lang-painless" or "opensearch-knn;optional=true".
	Extends []string
}

// Has reports whether the image has an OpenSearch plugin or module.
func (in Input) Has(name string) bool {
	_, ok := in.Installed[name]
	return ok
}

// Extenders returns, in order, the OpenSearch plugins of the image that cannot load
// without the named one, be it through another.
func (in Input) Extenders(name string) []string {
	found := []string{name}
	for i := 0; i < len(found); i++ {
		for other, installed := range in.Installed {
			if !slices.Contains(found, other) && installed.requiresAny(found[i:i+1]) {
				found = append(found, other)
			}
		}
	}
	return slices.Sorted(slices.Values(found[1:]))
}

// Option returns an option's value, or nil if it has none. In a Diff, that
// sets a key while the option is given and deletes it otherwise.
func (in Input) Option(name string) *Value {
	if value, ok := in.Options[name]; ok {
		return &value
	}
	return nil
}
