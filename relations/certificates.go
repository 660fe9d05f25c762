package relations

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

// Certificates is the requiring side of the tls-certificates interface, for
// certificates of this unit. Its context is a *CertificateOffer.
type Certificates struct{ base }

var _ Handler = (*Certificates)(nil)

// NewCertificates returns the handler of an endpoint with the tls-certificates interface.
func NewCertificates(client *juju.Client, endpoint string, configure Callback) *Certificates {
	return &Certificates{base{client, endpoint, configure}}
}

// Ready implements Handler. It is true as soon as there is a provider, since only
// the holder of a key can tell whether an answer is the one that it waits for.
func (c *Certificates) Ready() (bool, error) {
	offer, err := c.Offer()
	return offer != nil, err
}

// Context implements Handler.
func (c *Certificates) Context() (any, error) { return c.Offer() }

// Request publishes this unit's signing requests, in place of any earlier ones.
// The provider keeps a certificate only while its request is published.
func (c *Certificates) Request(csrs ...string) error {
	type entry struct {
		CSR string `json:"certificate_signing_request"`
		// Without this key the provider discards the whole databag.
		CA bool `json:"ca"`
	}
	entries := make([]entry, len(csrs))
	for i, csr := range csrs {
		entries[i].CSR = csr
	}
	text, err := json.Marshal(entries)
	if err != nil {
		return fmt.Errorf("cannot encode the signing requests: %w", err)
	}
	relations, err := c.client.Relations(c.endpoint)
	if err != nil || len(relations) == 0 {
		return err
	}
	return ignoreGone(c.client.UpdateUnitBag(relations[0], juju.Bag{"certificate_signing_requests": string(text)}))
}

// Offer returns what the provider has published, or nil if there is no relation.
// For data that is malformed, the error is a blocked juju.Status.
func (c *Certificates) Offer() (*CertificateOffer, error) {
	relation, bag, err := c.provider()
	if err != nil || relation == nil {
		return nil, err
	}
	var offer CertificateOffer
	if err := cmp.Or(decodeList(bag, "certificates", &offer.issued), decodeList(bag, "request_errors", &offer.refused)); err != nil {
		return nil, juju.Blocked("fix the provider on %q: %v", c.endpoint, err)
	}
	return &offer, nil
}

func decodeList[T any](bag juju.Bag, key string, into *[]T) error {
	if err := json.Unmarshal([]byte(cmp.Or(bag[key], "[]")), into); err != nil {
		return fmt.Errorf("%s is malformed (%w)", key, err)
	}
	return nil
}

// CertificateOffer is a provider's answers to all units of the application.
type CertificateOffer struct {
	issued []struct {
		CSR         string   `json:"certificate_signing_request"`
		Certificate string   `json:"certificate"`
		CA          string   `json:"ca"`
		Chain       []string `json:"chain"`
		Revoked     bool     `json:"revoked"`
	}
	refused []struct {
		CSR   string       `json:"csr"`
		Error RefusalError `json:"error"`
	}
}

// CertificateAnswer is the answer to one signing request. It is zero until the
// provider has answered.
type CertificateAnswer struct {
	// Chain runs from the certificate to Root, in PEM. Its signatures are
	// checked; its dates, names and key are not.
	Chain, Root string
	Revoked     bool
	// Err is a *RefusalError, or says why there is no sound chain.
	Err error
}

// RefusalError is a provider's reason to sign no certificate.
type RefusalError struct {
	Code    int    `json:"code"`
	Name    string `json:"name"`
	Message string `json:"message"`
}

func (r *RefusalError) Error() string {
	return fmt.Sprintf("%.200s (%d %.40s)", r.Message, r.Code, r.Name)
}

// Temporary reports whether the fault lies with the provider's server, and not
// with the request.
func (r *RefusalError) Temporary() bool { return r.Code/100 == 2 }

// Answer finds the latest answer to a signing request.
func (o *CertificateOffer) Answer(csr string) CertificateAnswer {
	var answer CertificateAnswer
	for _, issued := range slices.Backward(o.issued) {
		if !pki.SameCSR(issued.CSR, csr) {
			continue
		}
		if issued.Revoked {
			answer.Revoked = true
			continue
		}
		chain, root, err := pki.BuildChain(issued.Certificate, append([]string{issued.CA}, issued.Chain...)...)
		return CertificateAnswer{Chain: chain, Root: root, Err: err}
	}
	for _, refused := range slices.Backward(o.refused) {
		if pki.SameCSR(refused.CSR, csr) {
			return CertificateAnswer{Err: &refused.Error}
		}
	}
	return answer
}
