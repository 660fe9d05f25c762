package plugins

import "opensearch-charm/juju"

// Config is what the operator typed.
type Config struct {
	// Plugins and Settings are the YAML texts of the options of those names.
	Plugins, Settings string
	// SecureSettings is the secret of the secure_settings option, if set.
	SecureSettings juju.SecretID
	// Switches holds the charm's boolean options by name.
	Switches map[string]bool
	// Reserved reports whether the charm owns a setting or keystore entry.
	Reserved func(key string) bool
	// Instead may say what to do in place of setting a reserved key, or return "".
	Instead func(key string) string
	// Harmful may refuse a value that OpenSearch would take.
	Harmful func(key string, value Value) error
	// Remembered holds what each plugin last gave Cluster.Remember.
	Remembered map[string]string
}

// Resolution is what all sources want.
type Resolution struct {
	// Sources has one item for each known plugin, after those it depends on,
	// and then one for each of the two options.
	Sources []Source
	// Warnings tell of plugins that override others.
	Warnings []string
	// Problems are the faults that belong to no source.
	Problems []juju.Status
	// Incomplete says that a plugin which Sources lacks may still be wanted,
	// so that its last good Diff must stay: Unread is not empty, or the
	// plugins option is unreadable or names a plugin that is not known.
	Incomplete bool
	// Unread lists the origins of the folders that could not be read, or that
	// hold a manifest whose name could not. A last good Diff that came from one
	// of them must stay too, even if Sources has the plugin that it overrode.
	Unread []string
}

// The names of the sources that are no plugins.
const (
	SettingsSource       = "settings"
	SecureSettingsSource = "secure_settings"
)

// Source is a plugin or an option, with what it wants.
type Source struct {
	Name string
	// Plugin is nil for the two options.
	Plugin Plugin
	// Input is what the plugin was given, for its Call, Check and actions.
	Input Input
	// Origin is "built-in", "config", or the Origin of a manifest's Folder.
	Origin string
	State  State
	// Reason says why a plugin is unavailable.
	Reason string
	// Diff is empty when the source is unavailable or has failed.
	Diff Diff
	// Err is a juju.Status when the source has a mistake, and otherwise nil.
	Err error
	// More holds the mistakes that it has beside Err.
	More []juju.Status
	// Unsure says that the source failed before its Input was known. Called with
	// that Input, the plugin might undo what the operator still wants.
	Unsure bool
	// Related says that the plugin has a relation on its Info.Endpoint.
	Related bool
}

// State is what became of a source.
type State string

// The states of a source. An option is disabled while it is empty.
const (
	Enabled  State = "enabled"
	Disabled State = "disabled"
	// Unavailable is a plugin that cannot run here and that nobody asked for.
	Unavailable State = "unavailable"
	// Failed is a source whose last good Diff must stay in force.
	Failed State = "failed"
)
