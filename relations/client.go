package relations

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

// Client is one relation of the opensearch_client interface.
type Client struct {
	Relation juju.Relation
	// App names the requirer.
	App string
	// Asked says that Requests is all that the requirer wants. It is false
	// before the requirer has asked, while Juju removes the relation, and with Err.
	Asked    bool
	Requests []ClientRequest
	// Err says why the databag cannot be read.
	Err error

	v1 bool
}

// ClientRequest asks for an index and a user.
type ClientRequest struct {
	// ID tells apart the requests of one relation. It is empty in format v0.
	ID    string
	Index string
	// Admin asks for all rights on the cluster and its indices.
	Admin bool
	// Dashboards asks for the login of OpenSearch Dashboards, and for no index.
	Dashboards bool
	// Roles names the other roles that are asked for.
	Roles  []string
	Entity ClientEntity
	// External asks for endpoints that can be reached from outside the Kubernetes cluster.
	External bool
	// Ignored names the parts of the request that have no effect.
	Ignored []string
	// Err says why the request cannot be served.
	Err error

	// inClear lists the fields that a v0 requirer does not take from a secret.
	inClear []string
	salt    string
	echo    json.RawMessage
}

// InClear reports whether the requirer reads a field, such as "password" or
// "tls-ca", from the databag and not from a secret.
func (r ClientRequest) InClear(field string) bool {
	return slices.Contains(r.inClear, field)
}

// Clients is the providing side of the opensearch_client interface, in formats
// v0 and v1. Its context is a []Client.
type Clients struct{ base }

var _ Handler = (*Clients)(nil)

// NewClients returns the handler of an endpoint with the opensearch_client interface.
func NewClients(client *juju.Client, endpoint string, configure Callback) *Clients {
	return &Clients{base{client, endpoint, configure}}
}

// Ready implements Handler. A provider waits for nobody.
func (c *Clients) Ready() (bool, error) { return true, nil }

// Context implements Handler.
func (c *Clients) Context() (any, error) { return c.List() }

// List returns each relation with its requests, oldest first.
func (c *Clients) List() ([]Client, error) {
	relations, err := c.client.Relations(c.endpoint)
	if err != nil {
		return nil, err
	}
	clients := make([]Client, len(relations))
	for i, relation := range relations {
		app, appErr := c.client.RemoteApp(relation)
		bag, bagErr := RemoteBag(c.client, relation)
		if err := errors.Join(ignoreGone(appErr), bagErr); err != nil {
			return nil, err
		}
		clients[i] = parseClient(bag)
		clients[i].Relation, clients[i].App = relation, app
	}
	return clients, nil
}

// SecretLabel returns the customary label of a request's "user", "entity" or "tls" secret.
func (c Client) SecretLabel(request ClientRequest, group string) string {
	if request.ID != "" {
		group = request.ID + "." + group
	}
	return fmt.Sprintf("%s.%d.%s.secret", c.Relation.Endpoint, c.Relation.ID, group)
}

func parseClient(bag juju.Bag) Client {
	var client Client
	switch version := bag["version"]; version {
	case "", "v0":
		client.Requests, client.Err = parseClientV0(bag)
		client.Asked = len(client.Requests) > 0
	case "v1":
		client.v1 = true
		if bag["requests"] != "" {
			client.Requests, client.Err = parseClientV1(bag["requests"])
			client.Asked = client.Err == nil
		}
	default:
		client.Err = fmt.Errorf("format %.20q is neither v0 nor v1", version)
	}
	return client
}

// wireRequest is what both formats say of one request.
type wireRequest struct {
	Resource       string          `json:"resource"`
	ID             string          `json:"request-id"`
	Salt           string          `json:"salt"`
	Roles          string          `json:"extra-user-roles"`
	GroupRoles     string          `json:"extra-group-roles"`
	EntityType     string          `json:"entity-type"`
	EntitySecret   string          `json:"secret-requested-entity"`
	EntityRights   json.RawMessage `json:"entity-permissions"`
	MutualTLS      string          `json:"secret-mtls"`
	ExternalAccess bool            `json:"external-node-connectivity"`
}

func parseClientV0(bag juju.Bag) ([]ClientRequest, error) {
	asked := wireRequest{
		Resource: bag["index"], Roles: bag["extra-user-roles"], GroupRoles: bag["extra-group-roles"],
		EntityType: bag["entity-type"], EntitySecret: bag["requested-entity-secret"], EntityRights: []byte(bag["entity-permissions"]),
		MutualTLS: cmp.Or(bag["secret-mtls"], bag["mtls-cert"]), ExternalAccess: strings.EqualFold(bag["external-node-connectivity"], "true"),
	}
	if asked.Resource == "" && asked.EntityType == "" {
		return nil, nil
	}
	var inSecrets []string
	if json.Unmarshal([]byte(cmp.Or(bag["requested-secrets"], "[]")), &inSecrets) != nil {
		return nil, errors.New("requested-secrets is not a JSON list of names")
	}
	request := asked.request()
	request.inClear = slices.DeleteFunc([]string{"username", "password", "entity-name", "entity-password", "tls-ca"}, func(field string) bool {
		return slices.Contains(inSecrets, field)
	})
	return []ClientRequest{request}, nil
}

// A request's id becomes part of a user name and of secret labels.
var requestID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func parseClientV1(text string) ([]ClientRequest, error) {
	var entries []json.RawMessage
	if json.Unmarshal([]byte(text), &entries) != nil {
		return nil, errors.New("requests is not a JSON list")
	}
	requests := make([]ClientRequest, len(entries))
	seen := map[string]bool{}
	for i, entry := range entries {
		var asked wireRequest
		if err := json.Unmarshal(entry, &asked); err != nil {
			return nil, fmt.Errorf("request %d is malformed (%w)", i+1, err)
		}
		if asked.ID == "" {
			sum := sha256.Sum256([]byte(asked.Resource + ":" + asked.Salt))
			asked.ID = hex.EncodeToString(sum[:8])
		}
		switch {
		case !requestID.MatchString(asked.ID):
			return nil, fmt.Errorf(`request-id %.70q is not up to 64 letters, digits, "-" and "_"`, asked.ID)
		case seen[asked.ID]:
			return nil, fmt.Errorf("two requests have the request-id %q", asked.ID)
		}
		seen[asked.ID] = true
		requests[i] = asked.request()
		requests[i].echo = entry
	}
	return requests, nil
}

func (w wireRequest) request() ClientRequest {
	request := ClientRequest{ID: w.ID, Index: w.Resource, External: w.ExternalAccess, salt: w.Salt}
	request.Entity, request.Err = w.entity()
	roles := w.Roles
	if request.Entity.Type == EntityGroup {
		roles = w.GroupRoles
	}
	for role := range strings.SplitSeq(roles, ",") {
		switch role = strings.TrimSpace(role); strings.ToLower(role) {
		case "", "default":
		case "admin":
			request.Admin = true
		case "kibana_server":
			request.Dashboards = true
		default:
			request.Roles = append(request.Roles, role)
		}
	}
	if len(request.Entity.Permissions) > 0 && request.Entity.Type == "" {
		request.Entity.Permissions, request.Ignored = nil, append(request.Ignored, "entity-permissions with no entity-type")
	}
	if w.MutualTLS != "" {
		request.Ignored = append(request.Ignored, "mtls-cert")
	}
	switch problem := indexNameProblem(w.Resource); {
	case request.Err != nil:
	case request.Dashboards && (request.Admin || len(request.Roles) > 0 || w.EntityType != "" || w.EntitySecret != ""):
		request.Err = errors.New("kibana_server is a shared login, which takes no other role and no entity")
	case problem != "" && (!request.Dashboards || w.Resource == ""):
		request.Err = fmt.Errorf("index name %.60q %s", w.Resource, problem)
	}
	return request
}
