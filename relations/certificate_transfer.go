package relations

import (
	"errors"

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

// Transfer gives a PEM bundle to every requirer on an endpoint that provides the
// interface, and reports whether there is any. Every unit must call it.
//
// The bundle is one item of the list, since traefik-k8s writes all the items of a
// relation to the same file.
func Transfer(client *juju.Client, endpoint, bundle string, leader bool) (related bool, _ error) {
	relations, err := client.Relations(endpoint)
	if err != nil || len(relations) == 0 {
		return false, err
	}
	shared, sharedErr := jsonBag(map[string]any{"certificates": []string{bundle}, "version": 1})
	first, firstErr := jsonBag(map[string]any{"ca": bundle, "certificate": bundle, "chain": []string{bundle}})
	if err := errors.Join(sharedErr, firstErr); err != nil {
		return true, err
	}
	for _, relation := range relations {
		asked, err := RemoteBag(client, relation)
		if err != nil {
			return true, err
		}
		// A requirer of the first version names none, and reads the units' databags.
		own := first
		if asked["version"] == "1" {
			own = juju.Bag{"ca": "", "certificate": "", "chain": ""}
		}
		if err = ignoreGone(client.UpdateUnitBag(relation, own)); err == nil && leader {
			err = Publish(client, relation, shared)
		}
		if err != nil {
			return true, err
		}
	}
	return true, nil
}
