package relations

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

// ClientService is the part of an answer that is the same for every client.
type ClientService struct {
	// Endpoints are of the form host:port.
	Endpoints []string
	// External, if there are any, take their place for a request that asks for them.
	External []string
	// Version is that of OpenSearch.
	Version string
	// CA is the PEM bundle that the nodes' certificates verify against.
	CA string
}

func (s ClientService) endpointsFor(request ClientRequest) string {
	endpoints := s.Endpoints
	if request.External && len(s.External) > 0 {
		endpoints = s.External
	}
	return strings.Join(slices.Sorted(slices.Values(endpoints)), ",")
}

// ClientGrant answers one request.
type ClientGrant struct {
	Request ClientRequest
	// Index is what the user has access to. It differs from the request's while
	// a change is pending or refused.
	Index string
	// UserSecret holds the login, as ClientLogin gives it, and TLSSecret "tls-ca".
	UserSecret, TLSSecret juju.SecretID
	// Username and Password are published only where the request says InClear.
	Username, Password string
	// Entity is the type of the entity that UserSecret describes, if any.
	Entity string
	// Digest, if set, is published in format v0. It should change with the secrets,
	// for a requirer that reads them again only when the databag changes.
	Digest string
}

// ClientLogin returns the group and the content of the secret with a user's login,
// or with an entity of the given type.
func ClientLogin(entity, name, password string) (group string, content map[string]string) {
	switch entity {
	case "":
		return "user", map[string]string{"username": name, "password": password}
	case EntityGroup:
		return "entity", map[string]string{"entity-name": name}
	}
	return "entity", map[string]string{"entity-name": name, "entity-password": password}
}

// Answer publishes the grants of one relation in place of any earlier ones, and
// lets the requirer read their secrets. Only the leader may call it.
func (c *Clients) Answer(client Client, service ClientService, grants []ClientGrant) error {
	bag := juju.Bag{}
	for _, key := range []string{
		"version", "requests", "data", "index", "endpoints", "secret-user", "secret-tls", "username", "password", "tls-ca",
		"secret-entity", "entity-name", "entity-password", "digest",
	} {
		bag[key] = ""
	}
	switch {
	case len(grants) == 0:
	case client.v1:
		if err := answerV1(bag, service, grants); err != nil {
			return fmt.Errorf("cannot encode the answer on %s: %w", client.Relation, err)
		}
	default:
		bag["version"], bag["endpoints"] = service.Version, service.endpointsFor(grants[0].Request)
		answerV0(bag, service.CA, grants[0])
	}

	published, err := c.client.AppBag(client.Relation, c.client.Unit.App())
	if err != nil {
		return ignoreGone(err)
	}
	for _, grant := range grants {
		for _, secret := range []juju.SecretID{grant.UserSecret, grant.TLSSecret} {
			if mentions(bag, secret) && !mentions(published, secret) {
				if err := c.client.GrantSecret(secret, client.Relation); err != nil {
					return ignoreGone(err)
				}
			}
		}
	}
	return ignoreGone(c.client.UpdateAppBag(client.Relation, bag))
}

func mentions(bag juju.Bag, secret juju.SecretID) bool {
	id := string(secret)
	return bag["secret-user"] == id || bag["secret-entity"] == id || bag["secret-tls"] == id || strings.Contains(bag["requests"], `"`+id+`"`)
}

func answerV0(bag juju.Bag, ca string, grant ClientGrant) {
	bag["index"], bag["digest"] = grant.Index, grant.Digest
	publish := func(group string, secret juju.SecretID, fields map[string]string) {
		for name, value := range fields {
			if grant.Request.InClear(name) {
				bag[name] = value
			} else {
				bag["secret-"+group] = string(secret)
			}
		}
	}
	group, login := ClientLogin(grant.Entity, grant.Username, grant.Password)
	publish(group, grant.UserSecret, login)
	publish("tls", grant.TLSSecret, map[string]string{"tls-ca": ca})
	if grant.Entity != "" {
		// The Python library tells its charm of an entity only if it finds the type here.
		bag["data"] = fmt.Sprintf(`{"entity-type": %q}`, grant.Entity)
	}
}

func answerV1(bag juju.Bag, service ClientService, grants []ClientGrant) error {
	type response struct {
		Resource   string        `json:"resource"`
		ID         string        `json:"request-id"`
		Salt       string        `json:"salt"`
		Endpoints  string        `json:"endpoints"`
		Version    string        `json:"version"`
		UserSecret juju.SecretID `json:"secret-user,omitempty"`
		Entity     juju.SecretID `json:"secret-entity,omitempty"`
		TLSSecret  juju.SecretID `json:"secret-tls"`
	}
	var responses []response
	// The Python library tells its charm of no response whose request is not here.
	echoes := map[string]json.RawMessage{}
	for _, grant := range grants {
		request := grant.Request
		user, entity := grant.UserSecret, juju.SecretID("")
		if grant.Entity != "" {
			user, entity = entity, user
		}
		responses = append(responses, response{grant.Index, request.ID, request.salt, service.endpointsFor(request), service.Version, user, entity, grant.TLSSecret})
		echoes[request.ID] = request.echo
	}
	requests, err := json.Marshal(responses)
	if err != nil {
		return err
	}
	data, err := json.Marshal(echoes)
	bag["version"], bag["requests"], bag["data"] = "v1", string(requests), string(data)
	return err
}
