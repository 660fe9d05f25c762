// Package trust keeps the CA and the certificates of the node.
package trust

import (
	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/relations"
)

// Part signs the node's certificates, or has a provider sign the one for HTTP.
type Part struct {
	workload.Base
	provider *relations.Certificates
}

// New takes over the endpoint "certificates".
func New(base workload.Base) *Part {
	p := &Part{Base: base, provider: relations.NewCertificates(base.Juju, certificatesEndpoint, base.Charm.Configure)}
	p.Charm.SetRelation(p.provider)
	return p
}

// Establish reads the CA, which the first leader makes.
func (p *Part) Establish() []charm.Step {
	return []charm.Step{{Name: "security", Run: unit.Halting(p.establishAuthority)}}
}

// Reload puts new certificates in force.
func (p *Part) Reload() []charm.Step {
	return []charm.Step{{Name: "certificates", Run: p.WithFiles(p.reloadCertificates)}}
}
