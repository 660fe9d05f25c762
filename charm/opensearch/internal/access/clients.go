package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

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
	clusterErr := p.provisionClients(ctx, clients)
	service := relations.ClientService{Endpoints: p.clientEndpoints(), Version: p.Peers.Shared.Version, CA: p.Unit.ServedAuthorities()}
	for _, client := range clients {
		if client.Err != nil {
			p.Report(clientsEndpoint, refusal(client, client.Err))
		}
		if client.Asked {
			err = p.answerClient(client, service)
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

// clientUser names the user of a request, and its role.
func clientUser(client relations.Client, request relations.ClientRequest) string {
	return strings.TrimSuffix(fmt.Sprintf("%s_%d_%s", clientsEndpoint, client.Relation.ID, request.ID), "_")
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
func (p *Part) answerClient(client relations.Client, service relations.ClientService) error {
	var grants []relations.ClientGrant
	for _, request := range client.Requests {
		user := clientUser(client, request)
		if request.Err != nil {
			p.Report(clientsEndpoint, refusal(client, request.Err))
		} else if len(request.Ignored) > 0 {
			p.Report(clientsEndpoint, juju.Active("ignoring what %s asks for: %s", client.App, strings.Join(request.Ignored, ", ")))
		}
		if request.Err == nil && p.Peers.Shared.Clients[user].Password == "" {
			if err := p.admitClient(client, request); err != nil {
				return err
			}
		}
		if p.Peers.Shared.Clients[user].Index == "" {
			continue
		}
		grant, err := p.grantClient(client, request, service.CA)
		if err != nil {
			return err
		}
		grants = append(grants, grant)
	}
	return p.clients.Answer(client, service, grants)
}

// admitClient stores a password, which the next pass gives to the cluster.
func (p *Part) admitClient(client relations.Client, request relations.ClientRequest) error {
	user, password := clientUser(client, request), pki.Password()
	id, err := p.Secrets.Put(juju.AppOwned, client.SecretLabel(request, "user"), map[string]string{"username": user, "password": password})
	if err != nil {
		return err
	}
	record := p.Peers.Shared.Clients[user]
	record.Relation, record.UserSecret, record.Password, record.Index = client.Relation.ID, id, p.Unit.Authority.Digest(user, password), ""
	p.Peers.Shared.Clients[user] = record
	p.Unit.WakeNow = true
	p.Report(clientsEndpoint, juju.Maintenance("creating a user for %s", client.App))
	return nil
}

func (p *Part) grantClient(client relations.Client, request relations.ClientRequest, ca string) (relations.ClientGrant, error) {
	user := clientUser(client, request)
	record := p.Peers.Shared.Clients[user]
	if digest := stored.Digest(ca); record.Authorities != digest {
		id, err := p.Secrets.Put(juju.AppOwned, client.SecretLabel(request, "tls"), map[string]string{"tls-ca": ca})
		if err != nil {
			return relations.ClientGrant{}, err
		}
		// To a client, another spelling of the URI would be another secret.
		if !record.TLSSecret.Is(id) {
			record.TLSSecret = id
		}
		record.Authorities = digest
		p.Peers.Shared.Clients[user] = record
	}
	grant := relations.ClientGrant{Request: request, Index: record.Index, UserSecret: record.UserSecret, TLSSecret: record.TLSSecret, Username: user}
	var err error
	if request.InClear("password") {
		grant.Password, err = p.clientPassword(user)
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
func (p *Part) clientPassword(user string) (string, error) {
	record := p.Peers.Shared.Clients[user]
	content, err := p.Juju.Secret(record.UserSecret)
	if errors.Is(err, juju.ErrNotFound) {
		record.Password, p.Unit.WakeNow = "", true
		p.Peers.Shared.Clients[user] = record
		return "", nil
	}
	return content["password"], err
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
	var digests []string
	const end = "-----END CERTIFICATE-----\n"
	for root := range strings.SplitAfterSeq(bundle, end) {
		if root != "" {
			digests = append(digests, stored.Digest(root))
		}
	}
	if !slices.Equal(digests, p.Peers.Shared.Announced) && p.Peers.Own.NextAuthority != p.Peers.Own.Authority {
		p.Unit.WakeNow = true
	}
	p.Peers.Shared.Announced = digests
}
