package trust

import (
	"context"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

// establishAuthority reads the application's secrets, which the first leader
// makes. It then ends the pass: a secret is lost if this hook fails to commit,
// so nothing may be signed with it yet.
func (p *Part) establishAuthority(ctx context.Context) error {
	ready, err := p.Charm.Peers.LeaderReady()
	if err != nil {
		return err
	}
	if ready || !p.Unit.Leader {
		return p.Unit.ReadAuthority(ctx)
	}
	ca, err := pki.NewCA(p.Juju.Unit.App()+" CA", p.Now())
	if err != nil {
		return err
	}
	if _, err := p.Secrets.Put(juju.AppOwned, unit.AuthorityLabel, unit.NewAuthority(ca).Content()); err != nil {
		return err
	}
	if _, err := p.Secrets.Put(juju.AppOwned, unit.AdminLabel, unit.AdminSecret(pki.Password())); err != nil {
		return err
	}
	if err := p.Charm.Peers.SetLeaderReady(); err != nil {
		return err
	}
	return juju.Maintenance("creating the cluster's secrets")
}
