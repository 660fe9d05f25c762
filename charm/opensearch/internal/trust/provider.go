package trust

import (
	"errors"
	"slices"
	"strconv"

	"opensearch-charm/charm/opensearch/internal/workload"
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
func (p *Part) writeHTTPCertificate(key keyChoice) (pki.Pair, string, error) {
	provided, err := p.providedCertificate(key)
	if err != nil {
		return pki.Pair{}, "", err
	}
	p.Peers.Own.NextAuthority = provided.root
	root := provided.root
	if root == "" {
		root = p.Unit.Authority.CertPEM()
	}
	if staged := p.Files.Staged.Certificates; staged.Authority != root && !slices.Contains(p.Peers.Shared.Announced, stored.Digest(root)) {
		pair, err := p.Files.ReadPair(workload.HTTP)
		if err != nil {
			return pki.Pair{}, "", err
		}
		// With no certificate that works there is nothing to wait with.
		if leaf, err := pair.Leaf(); err == nil && stored.Digest(pair.CertPEM) == staged.HTTP && p.Now().Before(leaf.NotAfter) {
			if _, err := pair.TLS(); err == nil {
				p.Report(certificatesEndpoint, juju.Maintenance("waiting for the leader to give clients the new CA"))
				return pair, staged.Authority, nil
			}
		}
	}
	if provided.root == "" {
		pair, err := p.sign(workload.HTTP, p.withPodAddress(p.httpRequest()), key)
		return pair, root, err
	}
	return provided.pair, root, p.Files.WritePair(workload.HTTP, provided.pair)
}

// providedCertificate keeps this unit's requests to the provider up to date, and
// returns the certificate to serve. If there is none, it reports why.
func (p *Part) providedCertificate(key keyChoice) (provided, error) {
	certificate, err := p.askProvider(key)
	if status, ok := errors.AsType[juju.Status](err); ok {
		if certificate.root == "" {
			status.Message += "; serving the charm's own certificate"
		}
		p.Report(certificatesEndpoint, status)
		return certificate, nil
	}
	return certificate, err
}

func (p *Part) askProvider(key keyChoice) (provided, error) {
	offer, err := p.provider.Offer()
	if err != nil {
		return provided{}, err
	}
	if offer == nil {
		return provided{}, p.dropSigningKeys()
	}
	before, err := p.readSigningKeys()
	if err != nil {
		return provided{}, err
	}
	outside := p.Peers.Shared.Outside
	choice := chooseCertificate(before, key, offer.Answer, p.Node.Image.Host, p.Peers.Address, outside.Hosts(), p.Now())
	// The leader reports a lack of the Service's hosts, which the operator may not need.
	if _, lacking := splitHosts(choice.serve.pair, outside.ExtraHosts); choice.status == nil && len(lacking) > 0 {
		choice.status = juju.Blocked("the provider left out %.40s: allow it, then run set-tls-private-key", lacking[0]).UntilEvent()
	}
	if !choice.wakeAt.IsZero() {
		p.Unit.WakeBy(choice.wakeAt)
	}
	// What a leaving unit writes reaches nobody.
	if !p.Unit.Draining {
		if err := p.publishSigningKeys(before, choice, key.Key); err != nil {
			return provided{}, err
		}
	}
	return choice.serve, choice.status
}

// publishSigningKeys writes the keys and their requests in one hook. Juju
// commits the secret first, so the provider sees no request whose key is lost.
func (p *Part) publishSigningKeys(before signingKeys, choice certificateChoice, givenKey string) error {
	keys := choice.keep
	if choice.ask {
		request, hosts := p.httpRequest(), p.Peers.Shared.Outside.Hosts()
		if choice.namesOnly {
			// A cloud chooses the Service's hosts, so they must not stand in the way of a renewal.
			request = p.namesRequest().WithHosts(p.Peers.Shared.Outside.ExtraHosts)
			request.IPs = nil
		}
		request.KeyPEM = givenKey
		csr, key, err := pki.NewCSR(request)
		if err != nil {
			return err
		}
		keys = append(keys, signingKey{Key: key, CSR: csr, Asked: p.Now().UTC(), Address: p.Peers.Address, Hosts: hosts, NamesOnly: choice.namesOnly})
		p.Juju.Logf(juju.Info, "asking the provider on %q for a certificate", certificatesEndpoint)
	}
	if !slices.EqualFunc(keys, before, func(a, b signingKey) bool { return a.CSR == b.CSR }) {
		if _, err := p.Secrets.Put(juju.UnitOwned, p.signingKeysLabel(), map[string]string{"keys": string(stored.Encode(keys))}); err != nil {
			return err
		}
	}
	p.Peers.Own.HasSigningKeys = true
	csrs := make([]string, len(keys))
	for i, key := range keys {
		csrs[i] = key.CSR
	}
	return p.provider.Request(csrs...)
}

func (p *Part) signingKeysLabel() string {
	return "http-keys-" + strconv.Itoa(p.Juju.Unit.Number())
}

func (p *Part) readSigningKeys() (signingKeys, error) {
	content, err := p.Juju.OwnSecret(p.signingKeysLabel())
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return nil, err
	}
	keys, err := stored.Decode[signingKeys]([]byte(content["keys"]))
	if err != nil {
		return nil, juju.Blocked("cannot use secret %q: %v", p.signingKeysLabel(), err)
	}
	return keys, nil
}

func (p *Part) dropSigningKeys() error {
	if !p.Peers.Own.HasSigningKeys || p.Unit.Draining {
		return nil
	}
	id, err := p.Juju.OwnSecretID(p.signingKeysLabel())
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return err
	}
	p.Juju.Logf(juju.Info, "the provider on %q is gone: going back to the charm's own certificate", certificatesEndpoint)
	p.Peers.Own.HasSigningKeys = false
	return p.Secrets.Drop(id)
}
