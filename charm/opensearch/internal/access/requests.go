package access

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// dashboardsUser is the one name under which OpenSearch Dashboards signs in, so
// all its relations share that user.
const dashboardsUser = "kibanaserver"

// request is one request of a client, with the login that it asks for.
type request struct {
	relations.ClientRequest
	client relations.Client
	// key names the request's record in the leader's data.
	key string
	// name is that of the user or group, and of its role. Most requests leave it at key.
	name string
	// chosen says that the client has chosen the password. That is in password,
	// unless the client has since removed its secret.
	chosen   bool
	password string
	// refusal is the status of a request that cannot be served as it is now.
	refusal error
}

func nameOf(key string, record peer.Client) string { return cmp.Or(record.Name, key) }

func (r request) sameLogin(record peer.Client) bool {
	return nameOf(r.key, record) == r.name && record.Entity == r.Entity.Type
}

func (p *Part) readRequests(clients []relations.Client) ([]request, error) {
	var requests []request
	for _, client := range clients {
		for _, asked := range client.Requests {
			key := strings.TrimSuffix(fmt.Sprintf("%s_%d_%s", clientsEndpoint, client.Relation.ID, asked.ID), "_")
			r := request{ClientRequest: asked, client: client, key: key, name: key}
			switch {
			case asked.Err != nil:
				r.refusal = refusal(client, asked.Err)
			case asked.Dashboards:
				r.name = dashboardsUser
			case asked.Entity.Secret != "":
				if err := p.readChoice(&r); err != nil {
					return nil, err
				}
			}
			requests = append(requests, r)
		}
	}
	return requests, nil
}

// readChoice reads the name and the password that a client has chosen.
func (p *Part) readChoice(r *request) error {
	content, err := p.Juju.Secret(r.Entity.Secret)
	if errors.Is(err, juju.ErrNotFound) || errors.Is(err, juju.ErrPermissionDenied) {
		// A client may remove the secret once it is served.
		if record := p.Peers.Shared.Clients[r.key]; record.Name != "" && record.Name != dashboardsUser {
			r.name, r.chosen = record.Name, record.Chosen
		} else {
			r.refusal = juju.Waiting("waiting for %s to grant the secret with the entity that it asks for", r.client.App)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if r.name = content["entity-name"]; r.Entity.Type != relations.EntityGroup {
		r.password, r.chosen = content["password"], content["password"] != ""
	}
	if err := checkChoice(r.name, r.password); err != nil {
		r.refusal = refusal(r.client, err)
	}
	return nil
}

// A name goes into role mappings, where it must match nothing but itself.
var entityName = regexp.MustCompile(`^\w[\w.@-]*( [\w.@-]+)*$`)

func checkChoice(name, password string) error {
	const maxName = 255
	switch {
	case !entityName.MatchString(name) || len(name) > maxName:
		return fmt.Errorf(`entity-name %.40q is not words of letters, digits and "_.@-", up to %d bytes`, name, maxName)
	case name == unit.AdminUser || name == dashboardsUser || strings.HasPrefix(name, clientsEndpoint+"_"):
		return fmt.Errorf("entity-name %.40q is reserved", name)
	case password != "" && (len(password) < api.MinPassword || len(password) > api.MaxPassword):
		return fmt.Errorf("its password is not of %d to %d bytes", api.MinPassword, api.MaxPassword)
	}
	return nil
}

// admitted reports whether the request's secret holds the login that it asks for.
func (p *Part) admitted(r request) bool {
	record := p.Peers.Shared.Clients[r.key]
	switch {
	case record.Password == "" || !r.sameLogin(record):
		return false
	case r.Dashboards:
		return record.Password == p.Peers.Shared.Clients[p.firstNamed(r.name, "")].Password
	}
	return r.password == "" || record.Password == p.Unit.Authority.Digest(r.name, r.password)
}

// firstNamed returns the lowest key, but for one, whose record has a password under that name.
func (p *Part) firstNamed(name, except string) (first string) {
	for key, record := range p.Peers.Shared.Clients {
		if record.Name == name && record.Password != "" && key != except && (first == "" || key < first) {
			first = key
		}
	}
	return first
}
