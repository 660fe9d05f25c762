package access

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

const clientsEndpoint = "opensearch-client"

// serveClients is the leader's work for all client relations. A request goes
// through these stages, each of which is committed before the next begins:
//
//  1. Its password goes into a secret, and the request into the leader's data.
//  2. The cluster gets the index, the role and the user. Only then is the client
//     answered.
//  3. Once nobody asks for it, the user and role go, and last the secrets.
//
// The leader's data holds digests of the secrets, so an idle pass reads none.
// Endpoints and the CA are published whether or not the cluster answers.
func (p *Part) serveClients(ctx context.Context) error {
	clients, err := p.clients.List()
	if err != nil {
		return err
	}
	if p.Peers.Shared.Clients == nil {
		p.Peers.Shared.Clients = map[string]peer.Client{}
	}
	requests, err := p.readRequests(clients)
	if err != nil {
		return err
	}
	clusterErr := p.provisionClients(ctx, clients, requests)
	service := relations.ClientService{
		Endpoints: p.clientEndpoints(), External: p.Peers.Shared.Outside.Offered, Version: p.Peers.Shared.Version, CA: p.Unit.ServedAuthorities(),
	}
	for _, client := range clients {
		if client.Err != nil {
			p.Report(clientsEndpoint, refusal(client, client.Err))
		}
		if client.Asked {
			err = p.answerClient(client, requests, service)
		} else {
			err = p.refreshAuthorities(client, service.CA)
		}
		if err != nil {
			return err
		}
	}
	p.announceAuthorities(service.CA)
	return clusterErr
}

func refusal(client relations.Client, reason error) juju.Status {
	return juju.Blocked("cannot serve %s: correct its request: %v", client.App, reason)
}

// clientEndpoints lists the nodes that have ever joined and are meant to run. It
// does not ask whether they are up, so a restart is no news to clients.
func (p *Part) clientEndpoints() []string {
	joined := p.Peers.OwnWhere(func(u peer.Unit) bool {
		return u.Volume != nil && u.Volume.UUID != "" && u.Volume.UUID == p.Peers.Shared.Cluster.UUID
	})
	units := slices.DeleteFunc(slices.Clone(joined), func(unit juju.Unit) bool { return p.Peers.Of(unit).Suspended })
	if len(units) == 0 {
		units = joined
	}
	if len(units) == 0 {
		// Clients do not expect an empty list, and these are the ones to come.
		units = p.Peers.Goal.Staying
	}
	endpoints := make([]string, len(units))
	for i, unit := range units {
		endpoints[i] = net.JoinHostPort(p.Node.Host(unit), strconv.Itoa(node.HTTPPort))
	}
	return endpoints
}

// answerClient gives new requests their passwords, and publishes those whose
// users exist. A request that has turned bad keeps what it had.
func (p *Part) answerClient(client relations.Client, requests []request, service relations.ClientService) error {
	var grants []relations.ClientGrant
	for _, r := range requests {
		if r.client.Relation != client.Relation {
			continue
		}
		if r.refusal != nil {
			p.Report(clientsEndpoint, r.refusal)
		} else if err := p.reportRefusal(p.admitClient(r)); err != nil {
			return err
		}
		if p.Peers.Shared.Clients[r.key].Index == "" {
			continue
		}
		if r.External && p.Peers.Shared.Outside.Type == "" {
			p.Report(clientsEndpoint, juju.Active("%s asks for external-node-connectivity: set expose_external", client.App))
		}
		grant, err := p.grantClient(r, service.CA)
		if err != nil {
			return err
		}
		grants = append(grants, grant)
	}
	return p.clients.Answer(client, service, grants)
}

// admitClient stores the login of a request that is new, or asks for another. The
// next pass gives it to the cluster.
func (p *Part) admitClient(r request) error {
	record := p.Peers.Shared.Clients[r.key]
	if p.admitted(r) {
		record.Chosen = r.chosen
		p.Peers.Shared.Clients[r.key] = record
		return nil
	}
	password, digest, err := p.newPassword(r)
	if err != nil {
		return err
	}
	group, content := relations.ClientLogin(r.Entity.Type, r.name, password)
	id, err := p.Secrets.Put(juju.AppOwned, r.client.SecretLabel(r.ClientRequest, group), content)
	if err == nil && !record.UserSecret.Is(id) {
		err, record.UserSecret = p.Secrets.Drop(record.UserSecret), id
	}
	if err != nil {
		return err
	}
	// The answer stays if all that changes is a password which the client has chosen.
	if !r.chosen || !r.sameLogin(record) {
		record.Index = ""
	}
	record.Relation, record.Password, record.Entity, record.Chosen, record.Name = r.client.Relation.ID, digest, r.Entity.Type, r.chosen, ""
	if r.name != r.key {
		record.Name = r.name
	}
	p.Peers.Shared.Clients[r.key] = record
	p.Unit.WakeNow = true
	return juju.Maintenance("creating a user for %s", r.client.App)
}

// newPassword returns the password of a request that is being admitted, and its digest.
func (p *Part) newPassword(r request) (password, digest string, err error) {
	switch other := p.firstNamed(r.name, r.key); {
	case other != "" && !r.Dashboards:
		return "", "", juju.Blocked("cannot serve %s: correct its request: another client has the name %q", r.client.App, r.name).UntilEvent()
	case other != "":
		if password, err = p.clientPassword(other); password == "" {
			return "", "", cmp.Or(err, error(juju.Maintenance("creating a user for %s", r.client.App)))
		}
		return password, p.Peers.Shared.Clients[other].Password, nil
	}
	password = cmp.Or(r.password, pki.Password())
	return password, p.Unit.Authority.Digest(r.name, password), nil
}

func (p *Part) grantClient(r request, ca string) (relations.ClientGrant, error) {
	record := p.Peers.Shared.Clients[r.key]
	if digest := stored.Digest(ca); record.Authorities != digest {
		id, err := p.Secrets.Put(juju.AppOwned, r.client.SecretLabel(r.ClientRequest, "tls"), map[string]string{"tls-ca": ca})
		if err != nil {
			return relations.ClientGrant{}, err
		}
		// To a client, another spelling of the URI would be another secret.
		if !record.TLSSecret.Is(id) {
			record.TLSSecret = id
		}
		record.Authorities = digest
		p.Peers.Shared.Clients[r.key] = record
	}
	grant := relations.ClientGrant{
		Request: r.ClientRequest, Index: record.Index, UserSecret: record.UserSecret, TLSSecret: record.TLSSecret,
		Username: nameOf(r.key, record), Entity: record.Entity,
	}
	if record.Name == dashboardsUser {
		// Its charm does nothing when one of our secrets changes.
		grant.Digest = stored.Digest(record.Password, record.Authorities)
	}
	var err error
	if record.Entity == "" && r.InClear("password") || record.Entity == relations.EntityUser && r.InClear("entity-password") {
		grant.Password, err = p.clientPassword(r.key)
	}
	return grant, err
}

// refreshAuthorities keeps a client connected whose requests are unreadable or blank.
func (p *Part) refreshAuthorities(client relations.Client, ca string) error {
	for user, record := range p.Peers.Shared.Clients {
		if record.Relation != client.Relation.ID || record.TLSSecret == "" || record.Authorities == stored.Digest(ca) {
			continue
		}
		if err := p.Juju.SetSecret(record.TLSSecret, map[string]string{"tls-ca": ca}); errors.Is(err, juju.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		record.Authorities = stored.Digest(ca)
		p.Peers.Shared.Clients[user] = record
	}
	return nil
}

// clientPassword reads a user's secret. If somebody has removed that, it returns
// "", and the request starts over with a new password.
func (p *Part) clientPassword(key string) (string, error) {
	record := p.Peers.Shared.Clients[key]
	content, err := p.Juju.Secret(record.UserSecret)
	if errors.Is(err, juju.ErrNotFound) {
		record.Password, p.Unit.WakeNow = "", true
		p.Peers.Shared.Clients[key] = record
		return "", nil
	}
	return cmp.Or(content["password"], content["entity-password"]), err
}

// forgetClients removes the secrets of the users that the cluster no longer has.
func (p *Part) forgetClients(gone func(user string) bool) error {
	for _, user := range slices.Sorted(maps.Keys(p.Peers.Shared.Clients)) {
		if !gone(user) {
			continue
		}
		record := p.Peers.Shared.Clients[user]
		if err := errors.Join(p.Secrets.Drop(record.UserSecret), p.Secrets.Drop(record.TLSSecret)); err != nil {
			return err
		}
		delete(p.Peers.Shared.Clients, user)
	}
	return nil
}

// announceAuthorities records, on the leader, the roots that clients have.
func (p *Part) announceAuthorities(bundle string) {
	digests := unit.RootDigests(bundle)
	if !slices.Equal(digests, p.Peers.Shared.Announced) && p.Peers.Own.NextAuthority != p.Peers.Own.Authority {
		p.Unit.WakeNow = true
	}
	p.Peers.Shared.Announced = digests
}
