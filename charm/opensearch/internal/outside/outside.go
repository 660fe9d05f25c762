// Package outside opens the application to callers outside the Kubernetes cluster,
// through a Service of its own or an ingress.
//
// An address takes three steps. The leader publishes it in the peer data. Each unit puts
// it into its HTTP certificate, and says so. Only then does the leader offer it to clients.
package outside

import (
	"context"
	"net"
	"slices"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

const label = "expose"

// Part keeps the Service and the ingress, and says which of their addresses clients get.
type Part struct {
	workload.Base
	// troubles are reported last, so as to hide none of the cluster's.
	troubles []trouble
}

type trouble struct {
	label string
	err   error
}

// New returns the part. The events of its endpoints need no more than a pass.
func New(base workload.Base) *Part {
	p := &Part{Base: base}
	unit.EachPass(p.Unit, &p.troubles)
	return p
}

// Accept reads the options, and finds the addresses. It precedes the certificates. It runs
// even after a halt, so the way in can be closed whatever the state of the leader's node.
func (p *Part) Accept() []charm.Step {
	return []charm.Step{
		{Name: "config", Run: unit.Only(&p.Peers.Joined, p.acceptOptions), Always: true},
		{Name: label, Run: unit.Only(&p.Peers.Joined, p.OnLeader(p.keepService)), Always: true},
		{Name: ingressEndpoint, Run: unit.Only(&p.Peers.Joined, p.askForIngress), Always: true},
	}
}

// Offer precedes the answers to clients, in whose hook a new CA counts as announced.
func (p *Part) Offer() []charm.Step {
	return []charm.Step{
		{Name: label, Run: p.OnLeader(p.offerEndpoints)},
		{Name: ingressEndpoint, Run: p.sendAuthorities},
	}
}

// Verdict says what keeps the Service or the ingress from being as it is wanted.
func (p *Part) Verdict() []charm.Step {
	return []charm.Step{{Name: label, Always: true, Run: func(context.Context) error {
		for _, found := range p.troubles {
			p.Report(found.label, found.err)
		}
		return nil
	}}}
}

// idle reports whether the hook is one in which Juju tells of no change.
func (p *Part) idle() bool {
	return p.Juju.Event.Kind == juju.UpdateStatus || p.Juju.Event.Kind == juju.PebbleNotice
}

// offerEndpoints holds an endpoint back until a client could verify every running node
// by it. Clients keep those that they have until there is one to take their place.
func (p *Part) offerEndpoints(context.Context) error {
	outside := &p.Peers.Shared.Outside
	var ready []string
	var held juju.Status
	for _, endpoint := range outside.Endpoints {
		host, _, _ := net.SplitHostPort(endpoint)
		lacking := p.Peers.OwnWhere(func(u peer.Unit) bool { return u.Up && !slices.Contains(u.Hosts, host) })
		if len(lacking) == 0 || slices.Contains(outside.Offered, endpoint) {
			ready = append(ready, endpoint)
		}
		switch {
		case len(lacking) == 0:
		case len(outside.ExtraHosts) > 0 && p.Peers.Of(lacking[0]).NextAuthority != "":
			// A provider may sign the operator's own names alone, and those may be all that clients need.
			held = juju.Active("the certificate of %s does not name %s", lacking[0], host)
		default:
			held = juju.Waiting("waiting for the certificate of %s to name %s", lacking[0], host).UntilEvent()
		}
	}
	if len(ready) > 0 {
		before := outside.Hosts()
		outside.Offered = ready
		// This unit's certificate has been written with those that are now dropped.
		p.Unit.WakeNow = p.Unit.WakeNow || !slices.Equal(before, outside.Hosts())
	}
	if held.Message != "" {
		p.troubles = append(p.troubles, trouble{label, held})
	}
	return nil
}
