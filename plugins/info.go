package plugins

// Info describes a plugin.
type Info struct {
	// Name is the plugin's key in the plugins option: lower-case letters,
	// digits and hyphens.
	Name string
	// Aliases are other keys that mean this plugin there.
	Aliases     []string
	Description string
	// Versions is the range of OpenSearch versions that the plugin works on,
	// such as ">=2.19, <4". Empty means all.
	Versions string
	// Dependencies names the plugins that must be on for this one to be.
	Dependencies []string
	// Needs names the OpenSearch plugin or module that the image must have.
	Needs string
	// OnByDefault turns the plugin on where the operator says nothing of it.
	OnByDefault bool
	// Switch names a boolean charm option that takes the place of OnByDefault.
	// An entry in the plugins option wins over both.
	Switch string
	// Endpoint names the relation without which the plugin wants nothing. Once that
	// has gone, no mistake keeps the plugin's last good Diff in force.
	Endpoint string
	// CharmOptions holds the defaults of the charm's text options that the plugin
	// reads. A member application refuses any other value.
	CharmOptions map[string]string
	Options      []Option
	// Keys declares the settings and keystore entries that the plugin knows.
	Keys []Declaration
}

// Option is something that the operator may give to a plugin.
type Option struct {
	Name        string
	Description string
	Type        OptionType
	// Default is the value when the operator gives none.
	Default  *Value
	Required bool
	// Versions is the range of OpenSearch versions that have the option.
	// Empty means all.
	Versions string
	// Constraints maps a registered kind of constraint to its argument, such
	// as "range" to "1..32". Each item of a list must meet them all.
	Constraints map[string]Value
}

// OptionType says which values an option takes.
type OptionType string

// The types of options. The value of a secret option is the URI of a Juju user
// secret, which Input.Secret reads.
const (
	StringOption OptionType = "string"
	BoolOption   OptionType = "boolean"
	IntOption    OptionType = "integer"
	NumberOption OptionType = "number"
	ListOption   OptionType = "list"
	SecretOption OptionType = "secret"
)

// Declaration says how a setting or a keystore entry takes effect.
type Declaration struct {
	// Key is the dotted name. A "*" stands for any one part of it.
	Key  string
	Kind KeyKind
	// Default is what OpenSearch uses when the key is not set, if known.
	Default *Value
	// Versions is the range of OpenSearch versions that have the key. Empty
	// means all.
	Versions string
}

// KeyKind says where a key lives and what a change to it takes.
type KeyKind string

// The kinds of keys.
const (
	// Dynamic is a setting that the API changes.
	Dynamic KeyKind = "dynamic"
	// Static is a setting that a node reads when it starts.
	Static KeyKind = "static"
	// SecureReloadable is a keystore entry that a reload puts in force.
	SecureReloadable KeyKind = "secure-reloadable"
	// SecureStatic is a keystore entry that a node reads when it starts.
	SecureStatic KeyKind = "secure-static"
)

// Live reports whether a change takes effect with no restart.
func (k KeyKind) Live() bool {
	return k == Dynamic || k == SecureReloadable
}

// secure reports whether the key belongs in the keystore.
func (k KeyKind) secure() bool {
	return k == SecureReloadable || k == SecureStatic
}
