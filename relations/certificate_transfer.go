package relations

import (
	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

// NewCertificateTransfer returns the handler of an endpoint that requires the
// certificate_transfer interface. Its context is what ReadTransferred returns.
func NewCertificateTransfer(client *juju.Client, endpoint string, configure Callback) Handler {
	return certificateTransfer{NewRequirer(client, endpoint, Request{Send: juju.Bag{"version": "1"}}, configure)}
}

type certificateTransfer struct{ *Requirer }

// Ready does not wait for certificates, since a provider may have none to give.
func (c certificateTransfer) Ready() (bool, error) {
	_, err := c.Context()
	return err == nil, err
}

func (c certificateTransfer) Context() (any, error) { return ReadTransferred(c.client, c.endpoint) }

// ReadTransferred returns the certificates of all providers on an endpoint, as one
// PEM bundle. If some are damaged it returns the others, and a juju.Status.
func ReadTransferred(client *juju.Client, endpoint string) (string, error) {
	relations, err := client.Relations(endpoint)
	if err != nil {
		return "", err
	}
	var r bagReader
	var bundles []string
	for _, relation := range relations {
		if r.bag, err = RemoteBag(client, relation); err != nil {
			return "", err
		}
		if bundle := r.certificates("certificates"); bundle != "" {
			bundles = append(bundles, bundle)
			continue
		}
		// The first version of the interface has them in the units' databags.
		units, err := client.RemoteUnits(relation)
		if ignoreGone(err) != nil {
			return "", err
		}
		for _, unit := range units {
			if r.bag, err = client.UnitBag(relation, unit); ignoreGone(err) != nil {
				return "", err
			}
			bundles = append(bundles, r.certificates("ca", "chain"))
		}
	}
	return pki.Bundle(bundles...), r.err()
}
