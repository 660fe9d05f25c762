package outside

import (
	"context"
	"errors"
	"strings"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

const (
	ingressEndpoint = "ingress"
	sendCAEndpoint  = "send-ca-cert"
	// healthPath needs no login, and fails until the node can check one.
	healthPath = "/_plugins/_security/health"
)

// findProxy notes whether either endpoint has a relation. A new one comes with an
// event of its own, so an idle hook need not ask.
func (p *Part) findProxy() error {
	if p.idle() {
		return nil
	}
	ingress, ingressErr := p.Juju.Relations(ingressEndpoint)
	sendCA, sendCAErr := p.Juju.Relations(sendCAEndpoint)
	p.Peers.Own.HasProxy = len(ingress)+len(sendCA) > 0
	return errors.Join(ingressErr, sendCAErr)
}

// askForIngress gives the provider this unit's host, and publishes its URL to the peers.
//
// The URL's host enters no certificate. TLS ends at the proxy, which verifies a node by its
// pod's name, and a node must not be able to pass for a proxy that serves other applications.
func (p *Part) askForIngress(context.Context) error {
	if p.Unit.Draining {
		return nil
	}
	if err := p.findProxy(); err != nil {
		return err
	}
	if p.Unit.Leader {
		p.Peers.Shared.Outside.Ingress = ""
	}
	if !p.Peers.Own.HasProxy {
		return nil
	}
	request := relations.IngressRequest{Host: p.Node.Host(p.Juju.Unit), Port: node.HTTPPort, HealthPath: healthPath}
	if err := relations.RequestIngress(p.Juju, ingressEndpoint, request, p.Unit.Leader); err != nil || !p.Unit.Leader {
		return err
	}
	var err error
	p.Peers.Shared.Outside.Ingress, err = relations.ReadIngress(p.Juju, ingressEndpoint)
	if status, ok := errors.AsType[juju.Status](err); ok {
		p.troubles = append(p.troubles, trouble{ingressEndpoint, status.UntilEvent()})
		return nil
	}
	return err
}

// sendAuthorities gives a proxy the roots by which it verifies the nodes. The ingress
// interface has no field for them.
func (p *Part) sendAuthorities(context.Context) error {
	if !p.Peers.Own.HasProxy || p.Unit.Draining {
		return nil
	}
	// traefik-k8s restarts for each change. So the charm's CA, which a new unit serves
	// until a provider has answered it, does not come and go.
	bundle := pki.Bundle(p.Unit.Authority.Roots(), p.Unit.ServedAuthorities())
	related, err := relations.Transfer(p.Juju, sendCAEndpoint, bundle, p.Unit.Leader)
	switch location := p.Peers.Shared.Outside.Ingress; {
	case err != nil || !p.Unit.Leader || location == "":
		return err
	case !related && p.Peers.Own.NextAuthority == "":
		// A provider's CA may have reached the proxy in another way.
		return juju.Active("the proxy needs the nodes' CA: integrate %s:%s with it", p.Juju.Unit.App(), sendCAEndpoint)
	case strings.HasPrefix(location, "http:"):
		return juju.Active("passwords reach the proxy in clear: give it a certificate")
	}
	return nil
}
