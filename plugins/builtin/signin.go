package builtin

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/plugins/builtin/internal/probe"
)

// The order in which a node tries the ways in. Basic login has 0, and ends a request
// that has no password, so tokens go before it: they call nobody for a request that
// has one. A directory is searched for every login that has failed, an internal user's too, but
// the search finds no entry of such a name. Of two domains with one order a node drops
// one, so these are far from any that a person picks.
const (
	jwtOrder   = -1002
	oauthOrder = -1001
	ldapOrder  = 1001
)

// domain is an authentication or authorization domain of the security plugin.
type domain struct {
	Description    string         `json:"description"`
	Enabled        bool           `json:"http_enabled"`
	Order          int            `json:"order,omitempty"`
	Authenticator  *authenticator `json:"http_authenticator,omitempty"`
	Authentication *backend       `json:"authentication_backend,omitempty"`
	Authorization  *backend       `json:"authorization_backend,omitempty"`
}

type authenticator struct {
	Type string `json:"type"`
	// Challenge is true if it is left out, and is for basic login alone.
	Challenge bool `json:"challenge"`
	Config    any  `json:"config,omitempty"`
}

type backend struct {
	Type   string `json:"type"`
	Config any    `json:"config,omitempty"`
}

// clientTLS is how a node connects to a provider.
type clientTLS struct {
	TLS       bool     `json:"enable_ssl"`
	StartTLS  bool     `json:"enable_start_tls,omitempty"`
	Verify    bool     `json:"verify_hostnames"`
	CAs       string   `json:"pemtrustedcas_content"`
	Protocols []string `json:"enabled_ssl_protocols"`
}

// trusting names the protocols, since the security plugin's own choice lacks TLS 1.3.
func trusting(cas string) clientTLS {
	return clientTLS{TLS: true, Verify: true, CAs: cas, Protocols: []string{"TLSv1.3", "TLSv1.2"}}
}

// object returns the domain for a Diff, with secrets by their JSON pointers.
func (d domain) object(endpoint string, secrets map[string][]byte) (*plugins.Object, error) {
	d.Description = "Juju manages this, from the relation " + endpoint + "."
	object := plugins.NewObject(d)
	object.Secrets = secrets
	texts := [][]byte{object.Body}
	for _, secret := range secrets {
		texts = append(texts, secret)
	}
	if slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(text, []byte("${env")) }) {
		return nil, juju.Blocked("a value has ${env, which OpenSearch would expand: change it").UntilEvent()
	}
	return object, nil
}

// closed is what a way in yields when it has no data. What a provider got wrong or
// took back closes it, since the last good data may be a key that has leaked, or
// another provider's. The plugin's Call says why.
func closed(err error) (plugins.Diff, error) {
	if errors.As(err, new(juju.Status)) {
		err = nil
	}
	return plugins.Diff{}, err
}

// finding is what the leader last found of a provider.
type finding struct {
	// Of is a digest of what it tried.
	Of string `json:"of"`
	// Silent lists the servers that hang. A node waits for one on a thread that serves
	// other requests too, so it is not told of them.
	Silent []string `json:"silent,omitempty"`
	// Plain says that the keys would come over plain HTTP, where anybody on the way could swap them.
	Plain bool `json:"plain,omitempty"`
	// Options holds the last good values of the plugin's charm options.
	Options map[string]string `json:"options,omitempty"`
	// Public says that a public CA vouches for the provider.
	Public  bool       `json:"public,omitempty"`
	State   juju.State `json:"state,omitempty"`
	Message string     `json:"message,omitempty"`
}

// FormatVersion implements stored.Format.
func (finding) FormatVersion() int { return 1 }

// lastFinding takes one that it cannot read for none, since the next look makes another.
func lastFinding(in plugins.Input) finding {
	last, _ := stored.Decode[finding]([]byte(in.Remembered))
	return last
}

// note adds what a probe has found of a server. The first fault is the one to show.
func (f *finding) note(in plugins.Input, server string, result probe.Result) {
	if result.Silent {
		f.Silent = append(f.Silent, server)
	}
	if f.Message == "" {
		f.State, f.Message = result.Fault.State, result.Fault.Message
	}
	if result.Cause != nil {
		in.Juju.Logf(juju.Warning, "cannot use %s: %v", server, result.Cause)
	}
}

// occasions are the events in which a provider is tried again. A secret may be its password.
var occasions = []juju.Kind{juju.PebbleNotice, juju.UpdateStatus, juju.SecretChanged, juju.Action}

// watch returns the provider's fault. It looks again when what it would try has
// changed, and on the occasions, so that no other hook waits for a provider.
func watch(in plugins.Input, cluster plugins.Cluster, of string, look func(last finding) finding) error {
	const every = 2 * time.Minute
	cluster.WakeAt(cluster.Now().Truncate(every).Add(every))
	found := lastFinding(in)
	if found.Of != of || slices.Contains(occasions, in.Juju.Event.Kind) {
		last := found
		found = look(last)
		found.Of = of
		if err := cluster.Remember(string(stored.Encode(found))); err != nil {
			return err
		}
		if !slices.Equal(found.Silent, last.Silent) || found.Public != last.Public || found.Plain != last.Plain {
			// The Diff has changed.
			cluster.WakeAt(cluster.Now())
		}
	}
	if found.Message == "" {
		return nil
	}
	return juju.Status{State: found.State, Message: found.Message}
}

// unwatch forgets the finding, and passes on why there is no provider to watch.
func unwatch(cluster plugins.Cluster, why error) error {
	if err := cluster.Remember(""); err != nil {
		return err
	}
	return why
}
