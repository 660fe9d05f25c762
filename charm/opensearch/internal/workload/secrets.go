package workload

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/truststore"
	"opensearch-charm/juju"
)

// Keystore is the node's keystore, and the JVM's trust store.
type Keystore struct {
	Base
}

const trustStoreFile = "charm/truststore.p12"

// writeSecrets brings the keystore and the JVM's trust store to what the sources
// want. Whatever goes wrong here, the settings are still written.
func (k *Keystore) writeSecrets(ctx context.Context) error {
	written, err := readRecord[node.Secrets](k.container, node.SecretsFile)
	if err != nil {
		return err
	}
	wanted, values := k.wanted(written)

	// Own new entries before they are written, so that a hook which dies in
	// between leaves none behind that looks like somebody else's.
	owned := node.Secrets{Entries: map[string]node.Entry{}, TrustedCAs: written.TrustedCAs, Keystore: written.Keystore}
	for key, entry := range wanted.Entries {
		owned.Entries[key] = node.Entry{Source: entry.Source}
	}
	for key, entry := range written.Entries {
		if entry.Digest != wanted.Entries[key].Digest {
			entry.Digest = ""
		}
		owned.Entries[key] = entry
	}
	if err := writeRecord(k.container, node.SecretsFile, owned); err != nil {
		return err
	}
	if live := k.Node.Process.Live; k.Node.Process.booting() && !maps.Equal(owned.Entries, wanted.Entries) {
		// It may read the file before or after, so it must reload even if the change is undone.
		live.Secrets = owned
		if err := k.Node.SetLive(live); err != nil {
			return err
		}
	}

	keystoreErr := k.writeKeystore(ctx, owned, wanted, values)
	if keystoreErr == nil {
		k.Files.Staged.Secrets.Entries, owned.Entries = wanted.Entries, wanted.Entries
		owned.Keystore = k.keystoreDigest()
	}
	trustErr := k.writeTrustStore(written, wanted)
	if trustErr == nil {
		k.Files.Staged.Secrets.TrustedCAs, owned.TrustedCAs = wanted.TrustedCAs, wanted.TrustedCAs
	}
	return errors.Join(keystoreErr, trustErr, writeRecord(k.container, node.SecretsFile, owned))
}

// wanted returns what the keystore should hold, and the values. A source
// that has failed keeps what it has there, so its entries have no value here.
func (k *Keystore) wanted(written node.Secrets) (node.Secrets, map[string][]byte) {
	if k.Peers.Upgrading() && k.Node.Process.Up() {
		// Changes wait. Only the keystore has the old values, so a node that
		// has yet to start takes the new ones.
		return written, nil
	}
	all := k.needs.WantedSecrets(written)
	wanted, values := all.Secrets, all.Values
	leaveOut := func(keystoreDigest string) {
		for _, key := range slices.Sorted(maps.Keys(wanted.Entries)) {
			if k.Files.withheld(key, wanted.Entries[key].Digest, keystoreDigest) {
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
func (k *Keystore) writeTrustStore(written, wanted node.Secrets) error {
	file := k.Node.configFile(trustStoreFile, nil)
	if k.Node.exists(file.Path) && maps.EqualFunc(written.TrustedCAs, wanted.TrustedCAs, slices.Equal) {
		return nil
	}
	roots, err := k.publicRoots()
	if err != nil && len(wanted.TrustedCAs) == 0 {
		// The JVM can still use the image's store itself.
		return nil
	}
	if err != nil {
		return juju.Blocked("cannot add a CA to the image's trust store %s: %v", k.Node.Image.TrustStore, err)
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
	return k.container.Write(file)
}

func (k *Keystore) publicRoots() ([]*x509.Certificate, error) {
	store, err := k.container.Read(k.Node.Image.TrustStore)
	if err != nil {
		return nil, err
	}
	return truststore.Read(store)
}

// reloadSecrets has a running node read its keystore again, if that has changed
// since it started or last reloaded.
func (k *Keystore) reloadSecrets(ctx context.Context) error {
	live := k.Node.Process.Live
	if k.Live.Local == nil || live.Secrets.Equal(k.Files.Staged.Secrets) {
		return nil
	}
	var refused *api.ReloadError
	if err := k.Live.Local.ReloadKeystore(ctx); errors.As(err, &refused) {
		if ours := refused.About(slices.Collect(maps.Keys(k.Files.Staged.Secrets.Entries))); len(ours) > 0 {
			return juju.Blocked("the node refuses its secure settings; correct them: %s", ours[0]).UntilEvent()
		}
	} else if err != nil {
		return err
	}
	k.Juju.Logf(juju.Info, "reloaded the keystore")
	live.Secrets = k.Files.Staged.Secrets
	return k.Node.SetLive(live)
}

// Compare returns what the keystore holds, and what it should.
func (k *Keystore) Compare() (written, wanted node.Secrets, err error) {
	written, err = readRecord[node.Secrets](k.container, node.SecretsFile)
	wanted, _ = k.wanted(written)
	return written, wanted, err
}
