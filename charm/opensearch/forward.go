package opensearch

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// fleetLabel is the secret that a main grants to its members. Each member keeps
// a copy under the same label, since a grant ends with its relation.
const (
	fleetLabel   = "fleet"
	forwardedKey = "keystore"
)

// forwardSecrets keeps the main's secret up to date, and returns it.
func (o *operator) forwardSecrets() (juju.SecretID, error) {
	authority, authorityErr := o.appSecret(authorityLabel)
	admin, adminErr := o.appSecret(adminLabel)
	last, lastErr := o.forwarded()
	if err := errors.Join(authorityErr, adminErr, lastErr); err != nil {
		return "", err
	}
	// A source that has failed keeps what was last forwarded.
	next := last
	// An old node would not boot with the entries of a plugin that only new ones have.
	if !o.upgrading() {
		next = o.sourceSecrets(last, last)
	}
	content := maps.Clone(authority)
	content["password"], content[forwardedKey] = admin["password"], string(stored.Encode(next))
	return o.putSecret(juju.AppOwned, fleetLabel, content)
}

// copySecrets gives a member the main's CA, admin password and keystore entries.
func (o *operator) copySecrets(id juju.SecretID, ready bool) error {
	content, err := o.Juju.Secret(id)
	switch {
	case errors.Is(err, juju.ErrNotFound), errors.Is(err, juju.ErrPermissionDenied):
		return juju.Waiting("waiting for the main application's secret")
	case err != nil:
		return err
	case content["version"] != secretVersion:
		return juju.Blocked("cannot use the main application's secret: %v", stored.ErrNewer)
	}
	authority := maps.Clone(content)
	delete(authority, "password")
	delete(authority, forwardedKey)
	if own, err := o.appSecret(authorityLabel); ready && (err != nil || !maps.Equal(own, authority)) {
		return cmp.Or(err, error(juju.Blocked("the related main has another CA than this application's cluster: remove the relation")))
	}
	for label, content := range map[string]map[string]string{authorityLabel: authority, adminLabel: adminSecret(content["password"]), fleetLabel: content} {
		if _, err := o.putSecret(juju.AppOwned, label, content); err != nil {
			return err
		}
	}
	return o.Peers.SetLeaderReady()
}

// forwarded returns the keystore entries of the fleet's secret, if there is one.
func (o *operator) forwarded() (peer.Forwarded, error) {
	content, err := o.Juju.OwnSecret(fleetLabel)
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return peer.Forwarded{}, err
	}
	forwarded, err := stored.Decode[peer.Forwarded]([]byte(content[forwardedKey]))
	if err != nil {
		return forwarded, juju.Blocked("cannot read the main application's secret: %v", err)
	}
	return forwarded, nil
}

// inherits reports whether a source is taken from a main, present or former, and
// not from this application's own options and relations.
func (o *operator) inherits(source string) bool {
	return o.shared.Fleet.Member || slices.Contains(o.inherited, source)
}

// inherit keeps a new main from undoing the old one's settings only because its
// own options are still empty. A source is its own from the first time that the
// operator sets its option, or that it wants anything.
func (o *operator) inherit() error {
	fleet := &o.shared.Fleet
	o.inherited = slices.DeleteFunc(slices.Clone(fleet.Inherited), func(name string) bool {
		source, _ := o.source(name)
		switch name {
		case plugins.SettingsSource:
			return o.options.Settings != ""
		case plugins.SecureSettingsSource:
			return o.options.SecureSettings != ""
		}
		return o.options.Plugins != "" || sourceOf(source.Diff).Digest() != (cluster.Source{}).Digest() ||
			slices.ContainsFunc(slices.Collect(maps.Values(source.Diff.Secrets)), func(value []byte) bool { return value != nil })
	})
	if o.leader {
		fleet.Inherited = o.inherited
	}
	if !fleet.Member && len(o.inherited) == 0 {
		return nil
	}
	if len(o.inherited) > 0 {
		o.Report("plugins", juju.Active("keeping what the former main set for %s: set it here to take it over", cluster.Some(o.inherited)))
	}
	var err error
	o.fromMain, err = o.forwarded()
	return err
}

// sourceSecrets gathers the secrets of every source. One that has failed keeps
// what kept has of it, and an inherited one what fromMain has.
func (o *operator) sourceSecrets(kept, fromMain peer.Forwarded) peer.Forwarded {
	all := peer.Forwarded{Secrets: node.Secrets{Entries: map[string]node.Entry{}, TrustedCAs: map[string][]string{}}, Values: map[string][]byte{}}
	take := func(from peer.Forwarded, wanted func(source string) bool) {
		for key, entry := range from.Secrets.Entries {
			if !wanted(entry.Source) {
				continue
			}
			all.Secrets.Entries[key] = entry
			if value, known := from.Values[key]; known {
				all.Values[key] = value
			}
		}
		for source, cas := range from.Secrets.TrustedCAs {
			if wanted(source) {
				all.Secrets.TrustedCAs[source] = cas
			}
		}
	}
	take(kept, func(source string) bool { return o.keepsLastGood(source) && !o.inherits(source) })
	take(fromMain, o.inherits)
	for _, source := range o.resolution.Sources {
		for key, value := range source.Diff.Secrets {
			if value == nil {
				continue
			}
			declared, _ := o.manager.Declared(o.image.Version, key)
			all.Values[key] = value
			all.Secrets.Entries[key] = node.Entry{Source: source.Name, Digest: o.authority.digest(key, string(value)), Static: declared.Kind == plugins.SecureStatic}
		}
		if len(source.Diff.TrustedCAs) > 0 {
			all.Secrets.TrustedCAs[source.Name] = source.Diff.TrustedCAs
		}
	}
	return all
}
