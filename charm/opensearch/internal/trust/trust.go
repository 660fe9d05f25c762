// Package trust keeps the CA and the certificates of the node.
package trust

import (
	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/relations"
)

// Needs is what trust asks of the other parts.
type Needs struct {
	// HearMembers reads the whole reports of the other applications.
	HearMembers unit.Run
}

// Part signs the node's certificates, or has a provider sign the one for HTTP.
type Part struct {
	workload.Base
	needs    Needs
	provider *relations.Certificates
	// hosts are those of the outside Service that the HTTP certificate in the files names.
	hosts []string
}

// New takes over the endpoint "certificates", and the actions on the CA and on keys.
func New(base workload.Base, needs Needs) *Part {
	p := &Part{Base: base, needs: needs, provider: relations.NewCertificates(base.Juju, certificatesEndpoint, base.Charm.Configure)}
	unit.EachPass(p.Unit, &p.hosts)
	p.Charm.SetRelation(p.provider)
	p.Charm.OnAction(rotateAction, p.rotateCA)
	p.Charm.OnAction("set-tls-private-key", p.setPrivateKey)
	return p
}

// Establish reads the CA, which the first leader makes.
func (p *Part) Establish() []charm.Step {
	return []charm.Step{{Name: "security", Run: unit.Halting(p.establishAuthority)}}
}

// Reload puts new certificates in force.
func (p *Part) Reload() []charm.Step {
	return []charm.Step{
		{Name: "certificates", Run: p.WithFiles(p.reloadCertificates)},
		{Name: "certificates", Run: p.WithFiles(p.confirmHosts)},
	}
}

// Confirm tells the leader which CAs this unit has in force. It follows the answers to clients.
func (p *Part) Confirm() []charm.Step {
	return []charm.Step{{Name: rotateAction, Run: p.confirmStage}}
}

// Advance moves a rotation on. It follows all that reads or forwards the CA, so nobody
// acts on a stage before Juju has committed it.
func (p *Part) Advance() []charm.Step {
	return []charm.Step{{Name: rotateAction, Run: p.advanceStage}}
}
