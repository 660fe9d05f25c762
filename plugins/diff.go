package plugins

import (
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
}

// Input is what a plugin works from.
type Input struct {
	// Juju reads the plugin's relations, secrets and action parameters.
	Juju *juju.Client
	// Version is that of OpenSearch, such as "3.5.0".
	Version string
	// Installed holds the names of the OpenSearch plugins and modules that the
	// image has.
	Installed map[string]bool
}
