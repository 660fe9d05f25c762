package opensearch

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

const certificatesEndpoint = "certificates"

// writeHTTPCertificate writes the provider's certificate if there is a usable
// one, and otherwise the charm's own. It returns the pair and its root.
//
// A change of root takes three hooks, so that clients are never surprised: the
// unit names the next root, the leader hands it to the clients and says so, and
// only then does the unit write the certificate.
func (o *operator) writeHTTPCertificate() (pki.Pair, string, error) {
	files := o.nodePair("http")
	provided, err := o.providedCertificate()
	if err != nil {
		return pki.Pair{}, "", err
	}
	o.own.NextAuthority = provided.root
	root := provided.root
	if root == "" {
		root = o.authority.CertPEM()
	}
	if staged := o.staged.Certificates; staged.Authority != root && !slices.Contains(o.shared.Announced, stored.Digest(root)) {
		pair, err := o.readPair(files)
		if err != nil {
			return pki.Pair{}, "", err
		}
		// With no certificate that works there is nothing to wait with.
		if leaf, err := pair.Leaf(); err == nil && stored.Digest(pair.CertPEM) == staged.HTTP && o.now().Before(leaf.NotAfter) {
			if _, err := pair.TLS(); err == nil {
				o.Report(certificatesEndpoint, juju.Maintenance("waiting for the leader to give clients the new CA"))
				return pair, staged.Authority, nil
			}
		}
	}
	if provided.root == "" {
		pair, err := o.sign(files, o.httpRequest())
		return pair, root, err
	}
	return provided.pair, root, o.writePair(files, provided.pair)
}

// announceAuthorities records, on the leader, the roots that clients have.
func (o *operator) announceAuthorities(bundle string) {
	var digests []string
	const end = "-----END CERTIFICATE-----\n"
	for root := range strings.SplitAfterSeq(bundle, end) {
		if root != "" {
			digests = append(digests, stored.Digest(root))
		}
	}
	if !slices.Equal(digests, o.shared.Announced) && o.own.NextAuthority != o.own.Authority {
		o.wakeNow = true
	}
	o.shared.Announced = digests
}

// providedCertificate keeps this unit's requests to the provider up to date, and
// returns the certificate to serve. If there is none, it reports why.
func (o *operator) providedCertificate() (provided, error) {
	certificate, err := o.askProvider()
	if status, ok := errors.AsType[juju.Status](err); ok {
		if certificate.root == "" {
			status.Message = "serving the charm's own certificate: " + status.Message
		}
		o.Report(certificatesEndpoint, status)
		return certificate, nil
	}
	return certificate, err
}

func (o *operator) askProvider() (provided, error) {
	offer, err := o.provider.Offer()
	if err != nil {
		return provided{}, err
	}
	if offer == nil {
		return provided{}, o.dropSigningKeys()
	}
	before, err := o.readSigningKeys()
	if err != nil {
		return provided{}, err
	}
	choice := chooseCertificate(before, offer.Answer, o.image.Host, o.now())
	if !choice.wakeAt.IsZero() {
		o.wakeBy(choice.wakeAt)
	}
	// What a leaving unit writes reaches nobody.
	if !o.draining {
		if err := o.publishSigningKeys(before, choice); err != nil {
			return provided{}, err
		}
	}
	return choice.serve, choice.status
}

// publishSigningKeys writes the keys and their requests in one hook. Juju
// commits the secret first, so the provider sees no request whose key is lost.
func (o *operator) publishSigningKeys(before signingKeys, choice certificateChoice) error {
	keys := choice.keep
	if choice.ask {
		// No address: it would change with the pod, and the certificate must not.
		request := o.httpRequest()
		request.IPs = nil
		csr, key, err := pki.NewCSR(request)
		if err != nil {
			return err
		}
		keys = append(keys, signingKey{Key: key, CSR: csr, Asked: o.now().UTC()})
		o.Juju.Logf(juju.Info, "asking the provider on %q for a certificate", certificatesEndpoint)
	}
	if !slices.Equal(keys, before) {
		if _, err := o.putSecret(juju.UnitOwned, o.signingKeysLabel(), map[string]string{"keys": string(stored.Encode(keys))}); err != nil {
			return err
		}
	}
	o.own.HasSigningKeys = true
	csrs := make([]string, len(keys))
	for i, key := range keys {
		csrs[i] = key.CSR
	}
	return o.provider.Request(csrs...)
}

func (o *operator) signingKeysLabel() string {
	return "http-keys-" + strconv.Itoa(o.Juju.Unit.Number())
}

func (o *operator) readSigningKeys() (signingKeys, error) {
	content, err := o.Juju.OwnSecret(o.signingKeysLabel())
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return nil, err
	}
	keys, err := stored.Decode[signingKeys]([]byte(content["keys"]))
	if err != nil {
		return nil, juju.Blocked("cannot use secret %q: %v", o.signingKeysLabel(), err)
	}
	return keys, nil
}

func (o *operator) dropSigningKeys() error {
	if !o.own.HasSigningKeys || o.draining {
		return nil
	}
	id, err := o.Juju.OwnSecretID(o.signingKeysLabel())
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return err
	}
	o.Juju.Logf(juju.Info, "the provider on %q is gone: going back to the charm's own certificate", certificatesEndpoint)
	o.own.HasSigningKeys = false
	return o.dropSecret(id)
}
