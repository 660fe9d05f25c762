package opensearch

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
func (o *operator) serveClients(ctx context.Context) error {
	clients, err := o.clients.List()
	if err != nil {
		return err
	}
	if o.shared.Clients == nil {
		o.shared.Clients = map[string]peer.Client{}
	}
	clusterErr := o.provisionClients(ctx, clients)
	service := relations.ClientService{Endpoints: o.clientEndpoints(), Version: o.shared.Version, CA: o.servedAuthorities()}
	for _, client := range clients {
		if client.Err != nil {
			o.Report(clientsEndpoint, refusal(client, client.Err))
		}
		if client.Asked {
			err = o.answerClient(client, service)
		} else {
			err = o.refreshAuthorities(client, service.CA)
		}
		if err != nil {
			return err
		}
	}
	o.announceAuthorities(service.CA)
	return clusterErr
}

func refusal(client relations.Client, reason error) juju.Status {
	return juju.Blocked("cannot serve %s: %v: change its request, or remove the relation", client.App, reason)
}

// clientUser names the user of a request, and its role.
func clientUser(client relations.Client, request relations.ClientRequest) string {
	return strings.TrimSuffix(fmt.Sprintf("%s_%d_%s", clientsEndpoint, client.Relation.ID, request.ID), "_")
}

// clientEndpoints lists the nodes that have ever joined and are meant to run. It
// does not ask whether they are up, so a restart is no news to clients.
func (o *operator) clientEndpoints() []string {
	joined := o.ownWhere(func(u peer.Unit) bool {
		return u.Volume != nil && u.Volume.UUID != "" && u.Volume.UUID == o.shared.Cluster.UUID
	})
	units := slices.DeleteFunc(slices.Clone(joined), func(unit juju.Unit) bool { return o.report(unit).Suspended })
	if len(units) == 0 {
		units = joined
	}
	if len(units) == 0 {
		// Clients do not expect an empty list, and these are the ones to come.
		units = o.plan.Staying
	}
	endpoints := make([]string, len(units))
	for i, unit := range units {
		endpoints[i] = net.JoinHostPort(o.host(unit), strconv.Itoa(node.HTTPPort))
	}
	return endpoints
}

// answerClient gives new requests their passwords, and publishes those whose
// users exist. A request that has turned bad keeps what it had.
func (o *operator) answerClient(client relations.Client, service relations.ClientService) error {
	var grants []relations.ClientGrant
	for _, request := range client.Requests {
		user := clientUser(client, request)
		if request.Err != nil {
			o.Report(clientsEndpoint, refusal(client, request.Err))
		} else if len(request.Ignored) > 0 {
			o.Report(clientsEndpoint, juju.Active("ignoring what %s asks for: %s", client.App, strings.Join(request.Ignored, ", ")))
		}
		if request.Err == nil && o.shared.Clients[user].Password == "" {
			if err := o.admitClient(client, request); err != nil {
				return err
			}
		}
		if o.shared.Clients[user].Index == "" {
			continue
		}
		grant, err := o.grantClient(client, request, service.CA)
		if err != nil {
			return err
		}
		grants = append(grants, grant)
	}
	return o.clients.Answer(client, service, grants)
}

// admitClient stores a password, which the next pass gives to the cluster.
func (o *operator) admitClient(client relations.Client, request relations.ClientRequest) error {
	user, password := clientUser(client, request), pki.Password()
	id, err := o.putSecret(juju.AppOwned, client.SecretLabel(request, "user"), map[string]string{"username": user, "password": password})
	if err != nil {
		return err
	}
	record := o.shared.Clients[user]
	record.Relation, record.UserSecret, record.Password, record.Index = client.Relation.ID, id, o.authority.digest(user, password), ""
	o.shared.Clients[user] = record
	o.wakeNow = true
	o.Report(clientsEndpoint, juju.Maintenance("creating a user for %s", client.App))
	return nil
}

func (o *operator) grantClient(client relations.Client, request relations.ClientRequest, ca string) (relations.ClientGrant, error) {
	user := clientUser(client, request)
	record := o.shared.Clients[user]
	if digest := stored.Digest(ca); record.Authorities != digest {
		id, err := o.putSecret(juju.AppOwned, client.SecretLabel(request, "tls"), map[string]string{"tls-ca": ca})
		if err != nil {
			return relations.ClientGrant{}, err
		}
		// To a client, another spelling of the URI would be another secret.
		if !record.TLSSecret.Is(id) {
			record.TLSSecret = id
		}
		record.Authorities = digest
		o.shared.Clients[user] = record
	}
	grant := relations.ClientGrant{Request: request, Index: record.Index, UserSecret: record.UserSecret, TLSSecret: record.TLSSecret, Username: user}
	var err error
	if request.InClear("password") {
		grant.Password, err = o.clientPassword(user)
	}
	return grant, err
}

// refreshAuthorities keeps a client connected whose requests are unreadable or blank.
func (o *operator) refreshAuthorities(client relations.Client, ca string) error {
	for user, record := range o.shared.Clients {
		if record.Relation != client.Relation.ID || record.TLSSecret == "" || record.Authorities == stored.Digest(ca) {
			continue
		}
		if err := o.Juju.SetSecret(record.TLSSecret, map[string]string{"tls-ca": ca}); errors.Is(err, juju.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		record.Authorities = stored.Digest(ca)
		o.shared.Clients[user] = record
	}
	return nil
}

// clientPassword reads a user's secret. If somebody has removed that, it returns
// "", and the request starts over with a new password.
func (o *operator) clientPassword(user string) (string, error) {
	record := o.shared.Clients[user]
	content, err := o.Juju.Secret(record.UserSecret)
	if errors.Is(err, juju.ErrNotFound) {
		record.Password, o.wakeNow = "", true
		o.shared.Clients[user] = record
		return "", nil
	}
	return content["password"], err
}

// forgetClients removes the secrets of the users that the cluster no longer has.
func (o *operator) forgetClients(gone func(user string) bool) error {
	for _, user := range slices.Sorted(maps.Keys(o.shared.Clients)) {
		if !gone(user) {
			continue
		}
		record := o.shared.Clients[user]
		if err := errors.Join(o.dropSecret(record.UserSecret), o.dropSecret(record.TLSSecret)); err != nil {
			return err
		}
		delete(o.shared.Clients, user)
	}
	return nil
}

// putSecret creates or replaces one of our secrets. Even one that we have no
// record of may exist: Juju commits a hook's secrets before its databags.
func (o *operator) putSecret(owner juju.SecretOwner, label string, content map[string]string) (juju.SecretID, error) {
	id, err := o.Juju.OwnSecretID(label)
	if errors.Is(err, juju.ErrNotFound) {
		return o.Juju.AddSecret(owner, label, content)
	}
	if err == nil {
		err = o.Juju.SetSecret(id, content)
	}
	if err == nil {
		// Track the new revision, so that Juju lets the old one go.
		_, err = o.Juju.Secret(id)
	}
	return id, err
}

// dropSecret looks before it removes, since removing a secret that is gone
// fails the hook at its commit.
func (o *operator) dropSecret(id juju.SecretID) error {
	if id == "" {
		return nil
	}
	_, err := o.Juju.Secret(id)
	if err == nil {
		return o.Juju.RemoveSecret(id)
	}
	if errors.Is(err, juju.ErrNotFound) {
		return nil
	}
	return err
}
