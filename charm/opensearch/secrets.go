package opensearch

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/truststore"
	"opensearch-charm/juju"
)

const trustStoreFile = "charm/truststore.p12"

// writeSecrets brings the keystore and the JVM's trust store to what the sources
// want. Whatever goes wrong here, the settings are still written.
func (o *operator) writeSecrets(ctx context.Context) error {
	written, err := readRecord[node.Secrets](o.container, node.SecretsFile)
	if err != nil {
		return err
	}
	wanted, values := o.wantedSecrets(written)

	// Claim new entries before they are written, so that a hook which dies in
	// between leaves none behind that looks like somebody else's.
	claimed := node.Secrets{Entries: map[string]node.Entry{}, TrustedCAs: written.TrustedCAs, Keystore: written.Keystore}
	for key, entry := range wanted.Entries {
		claimed.Entries[key] = node.Entry{Source: entry.Source}
	}
	for key, entry := range written.Entries {
		if entry.Digest != wanted.Entries[key].Digest {
			entry.Digest = ""
		}
		claimed.Entries[key] = entry
	}
	if err := writeRecord(o.container, node.SecretsFile, claimed); err != nil {
		return err
	}

	keystoreErr := o.writeKeystore(ctx, claimed, wanted, values)
	if keystoreErr == nil {
		o.staged.Secrets.Entries, claimed.Entries = wanted.Entries, wanted.Entries
		claimed.Keystore = o.keystoreDigest()
	}
	trustErr := o.writeTrustStore(written, wanted)
	if trustErr == nil {
		o.staged.Secrets.TrustedCAs, claimed.TrustedCAs = wanted.TrustedCAs, wanted.TrustedCAs
	}
	return errors.Join(keystoreErr, trustErr, writeRecord(o.container, node.SecretsFile, claimed))
}

// wantedSecrets returns what the keystore should hold, and the values. A source
// that has failed keeps what it has there, so its entries have no value here.
func (o *operator) wantedSecrets(written node.Secrets) (node.Secrets, map[string][]byte) {
	if o.upgrading() && o.process.up() {
		// Changes wait. Only the keystore has the old values, so a node that
		// has yet to start takes the new ones.
		return written, nil
	}
	all := o.sourceSecrets(peer.Forwarded{Secrets: written}, o.fromMain)
	wanted, values := all.Secrets, all.Values
	leaveOut := func(among string) {
		for _, key := range slices.Sorted(maps.Keys(wanted.Entries)) {
			if o.withheld(key, wanted.Entries[key].Digest, among) {
				delete(wanted.Entries, key)
				delete(values, key)
			}
		}
	}
	leaveOut("")
	leaveOut(stored.Digest(wanted.Entries))
	return wanted, values
}

// writeTrustStore keeps a copy of the image's public roots, with the plugins'
// own beside them. The node uses it from its first start, even with none added,
// because the path of the store cannot change without a restart.
func (o *operator) writeTrustStore(written, wanted node.Secrets) error {
	file := o.nodeFile(trustStoreFile, nil)
	if o.exists(file.Path) && maps.EqualFunc(written.TrustedCAs, wanted.TrustedCAs, slices.Equal) {
		return nil
	}
	roots, err := o.publicRoots()
	if err != nil && len(wanted.TrustedCAs) == 0 {
		// The JVM can still use the image's store itself.
		return nil
	}
	if err != nil {
		return juju.Blocked("cannot add a CA to the image's trust store %s: %v", o.image.TrustStore, err)
	}
	for source, cas := range wanted.TrustedCAs {
		for _, text := range cas {
			certificates, err := pki.ParseCertificates(text)
			if err != nil {
				return juju.Blocked("cannot trust the CA of %s: %v", source, err)
			}
			roots = append(roots, certificates...)
		}
	}
	if file.Content, err = truststore.Write(roots); err != nil {
		return fmt.Errorf("cannot make the trust store: %w", err)
	}
	return o.container.Write(file)
}

func (o *operator) publicRoots() ([]*x509.Certificate, error) {
	store, err := o.container.Read(o.image.TrustStore)
	if err != nil {
		return nil, err
	}
	return truststore.Read(store)
}

// reloadSecrets has a running node read its keystore again, if that has changed
// since it started or last reloaded.
func (o *operator) reloadSecrets(ctx context.Context) error {
	live := o.process.live
	if o.view.local == nil || live.Secrets.Equal(o.staged.Secrets) {
		return nil
	}
	var refused *api.ReloadError
	if err := o.view.local.ReloadKeystore(ctx); errors.As(err, &refused) {
		return juju.Blocked("the node refuses its secure settings; correct them: %s", refused.Reason)
	} else if err != nil {
		return err
	}
	o.Juju.Logf(juju.Info, "reloaded the keystore")
	live.Secrets = o.staged.Secrets
	return o.setLive(live)
}
