package fleet

import (
	"cmp"
	"errors"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// forwardSecrets keeps the main's secret up to date, and returns it.
func (p *Part) forwardSecrets() (juju.SecretID, error) {
	authority, authorityErr := p.Secrets.LatestAuthority()
	admin, adminErr := p.Secrets.App(unit.AdminLabel)
	last, lastErr := p.Secrets.Forwarded()
	if err := errors.Join(authorityErr, adminErr, lastErr); err != nil {
		return "", err
	}
	// A source that has failed keeps what was last forwarded.
	next := last
	// An old node would not boot with the entries of a plugin that only new ones have.
	if !p.Peers.Upgrading() {
		next = p.needs.Secrets(last)
	}
	content := authority.Content()
	content["password"], content[unit.ForwardedKey] = admin["password"], string(stored.Encode(next))
	return p.Secrets.Put(juju.AppOwned, unit.FleetLabel, content)
}

func (p *Part) mainsSecret(id juju.SecretID) (map[string]string, error) {
	content, err := p.Juju.Secret(id)
	switch {
	case errors.Is(err, juju.ErrNotFound), errors.Is(err, juju.ErrPermissionDenied):
		return nil, juju.Waiting("waiting for the main application's secret")
	case err == nil && content["version"] != unit.SecretVersion:
		return nil, juju.Blocked("cannot use the main application's secret: %v", stored.ErrNewer)
	}
	return content, err
}

// copySecrets gives a member the main's CA, passwords, keystore entries and files.
func (p *Part) copySecrets(decided peer.Decisions, ready bool) error {
	content, err := p.mainsSecret(decided.Secret)
	if err != nil {
		return err
	}
	authority, err := unit.ParseAuthority(content)
	if err != nil {
		return err
	}
	if ready {
		own, err := p.Secrets.App(unit.AuthorityLabel)
		if err != nil {
			return err
		}
		if last, err := unit.ParseAuthority(own); err != nil || last.Deployment() != authority.Deployment() {
			return cmp.Or(err, error(juju.Blocked("the related main has another CA than this application's cluster: remove the relation")))
		}
	}
	for label, content := range map[string]map[string]string{unit.AuthorityLabel: authority.Content(), unit.AdminLabel: unit.AdminSecret(content["password"]), unit.FleetLabel: content} {
		if _, err := p.Secrets.Put(juju.AppOwned, label, content); err != nil {
			return err
		}
	}
	for _, label := range []string{unit.FilesLabel, unit.UsersLabel} {
		if decided.Secrets[label] == "" {
			continue
		}
		content, err := p.mainsSecret(decided.Secrets[label])
		if err == nil {
			err = p.Unit.Keep(label, content)
		}
		if err != nil {
			return err
		}
	}
	return p.Charm.Peers.SetLeaderReady()
}
