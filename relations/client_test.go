package relations_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// related is a model in which the applications "ours" and "theirs" have one relation.
type related struct {
	*model.Model
	t        *testing.T
	relation juju.Relation
}

func relate(t *testing.T, ourSide, theirSide string) related {
	m := model.New(model.Options{})
	for app, side := range map[string]string{"ours": ourSide, "theirs": theirSide} {
		charm, err := model.ReadCharm(fstest.MapFS{"metadata.yaml": {
			Data: []byte("{name: " + app + ", summary: s, description: d, " + side + ": {link: {interface: link}}}"),
		}})
		require.NoError(t, err)
		require.NoError(t, m.Deploy(app, charm, model.DeployOptions{}))
	}
	id, err := m.Integrate("ours", "theirs")
	require.NoError(t, err)
	require.NoError(t, m.Settle(func(*model.Hook) int { return 0 }))
	return related{m, t, juju.Relation{Endpoint: "link", ID: id}}
}

type hookRunner struct{ *model.Hook }

func (h hookRunner) Run(tool string, args []string, stdin []byte) (juju.Output, error) {
	stdout, stderr, code := h.Tool(tool, args, stdin)
	return juju.Output{Code: code, Stdout: stdout, Stderr: stderr}, nil
}

// on runs a function as one hook of an application's unit, and lets the other hear of it.
func (r related) on(app string, run func(*juju.Client)) {
	hook, err := r.Exec(app + "/0")
	require.NoError(r.t, err)
	run(juju.NewClient(juju.Hook{Unit: juju.Unit(app + "/0"), ModelUUID: r.UUID()}, hookRunner{hook}))
	require.NoError(r.t, hook.Finish(0))
	require.NoError(r.t, r.Settle(func(*model.Hook) int { return 0 }))
}

func (r related) theyPublish(bag juju.Bag) related {
	r.on("theirs", func(c *juju.Client) { require.NoError(r.t, c.UpdateAppBag(r.relation, bag)) })
	return r
}

func readClient(t *testing.T, bag juju.Bag) (client relations.Client) {
	relate(t, "provides", "requires").theyPublish(bag).on("ours", func(c *juju.Client) {
		clients, err := relations.NewClients(c, "link", nil).List()
		require.NoError(t, err)
		require.Len(t, clients, 1)
		client = clients[0]
	})
	return client
}

func TestClientIndexNames(t *testing.T) {
	for name, reason := range map[string]string{
		"logs": "", "logs-2030.01_a": "", "bücher": "", "100%": "", strings.Repeat("a", 255): "",
		strings.Repeat("é", 128): "longer than 255 bytes",
		"Logs":                   "upper case",
		"*":                      "wildcard",
		"log?":                   "wildcard",
		"/.+/":                   "regular expression",
		"${user.name}":           "would expand",
		".opendistro_security":   "reserved",
		"..":                     "reserved",
		"security-auditlog-2030": "reserved",
		"_all":                   `starts with "_"`,
		"-logs":                  `starts with "-"`,
		"a,b":                    `character ","`,
		"a b":                    `character " "`,
		"a\nb":                   `character "\n"`,
		"a/_doc":                 `character "/"`,
		"remote:logs":            `character ":"`,
		"<logs>":                 `character "<"`,
	} {
		err := readClient(t, juju.Bag{"index": name}).Requests[0].Err
		if reason == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, reason, name)
		}
	}
}

func TestClientRequests(t *testing.T) {
	v1 := func(requests string) juju.Bag { return juju.Bag{"version": "v1", "requests": requests} }
	permissions := func(entity, kind, name, privilege string) juju.Bag {
		return juju.Bag{
			"index": "a", "entity-type": entity,
			"entity-permissions": fmt.Sprintf(`[{"resource_type":%q,"resource_name":%q,"privileges":[%q]}]`, kind, name, privilege),
		}
	}
	for name, test := range map[string]struct {
		bag            juju.Bag
		admin          bool
		roles, ignored []string
		refused        string
	}{
		"roles are a comma list":               {bag: juju.Bag{"index": "a", "extra-user-roles": "default, Admin"}, admin: true},
		"other roles keep their case":          {bag: juju.Bag{"index": "a", "extra-user-roles": "Reader ,x"}, roles: []string{"Reader", "x"}},
		"Dashboards may name a reserved index": {bag: juju.Bag{"index": ".opensearch-dashboards", "extra-user-roles": "kibana_server"}},
		"Dashboards gets no more":              {bag: juju.Bag{"index": "a", "extra-user-roles": "kibana_server,admin"}, admin: true, refused: "shared login"},
		"an entity needs an index":             {bag: juju.Bag{"entity-type": "USER"}, refused: "is empty"},
		"a group needs a name":                 {bag: juju.Bag{"index": "a", "entity-type": "GROUP"}, refused: "needs a requested entity name"},
		"a group has its own roles": {
			bag: v1(`[{"resource":"a","entity-type":"GROUP","secret-requested-entity":"secret:x","extra-group-roles":"x","extra-user-roles":"admin"}]`), roles: []string{"x"},
		},
		"a name in clear":               {bag: juju.Bag{"index": "a", "requested-entity-secret": "name:password"}, refused: "not in a Juju secret"},
		"permissions of a user":         {bag: permissions("USER", "index_permissions", "logs-*", "indices:data/read/search*")},
		"permissions of no entity":      {bag: permissions("", "index_permissions", "a", "read"), ignored: []string{"entity-permissions with no entity-type"}},
		"permissions on the cluster":    {bag: permissions("USER", "cluster_permissions", "a", "read"), refused: "is not index_permissions"},
		"permissions on a system index": {bag: permissions("USER", "index_permissions", ".tasks", "read"), refused: "is reserved"},
		"permissions by an expression":  {bag: permissions("USER", "index_permissions", "/.*/", "read"), refused: "regular expression"},
		"a system privilege":            {bag: permissions("USER", "index_permissions", "*", "system:admin/system_index"), refused: "that a client may have"},
		"permissions that are no list":  {bag: juju.Bag{"index": "a", "entity-type": "USER", "entity-permissions": "read"}, refused: "not a JSON list"},
		"v1 with nulls":                 {bag: v1(`[{"resource":"a","request-id":"c7","extra-user-roles":null,"entity-type":null,"new":[1]}]`)},
		"v1 admin":                      {bag: v1(`[{"resource":"a","extra-user-roles":"admin"}]`), admin: true},
		"v1 no index":                   {bag: v1(`[{}]`), refused: "is empty"},
		"v1 extras": {
			bag:     v1(`[{"resource":"a","secret-mtls":"secret:x","external-node-connectivity":true}]`),
			ignored: []string{"mtls-cert"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			client := readClient(t, test.bag)
			require.Len(t, client.Requests, 1)
			request := client.Requests[0]
			assert.True(t, client.Asked)
			assert.Equal(t, test.admin, request.Admin)
			assert.Equal(t, test.roles, request.Roles)
			assert.Equal(t, test.ignored, request.Ignored)
			if test.refused == "" {
				assert.NoError(t, request.Err)
			} else {
				assert.ErrorContains(t, request.Err, test.refused)
			}
		})
	}

	for reason, bag := range map[string]juju.Bag{
		"neither v0 nor v1":      {"version": "v2", "index": "a"},
		"requested-secrets":      {"index": "a", "requested-secrets": "password"},
		"not a JSON list":        v1(`{`),
		"request 2 is malformed": v1(`[{"resource":"a"},{"resource":7}]`),
		"not up to 64 letters":   v1(`[{"resource":"a","request-id":"../admin"}]`),
		"two requests":           v1(`[{"resource":"a","request-id":"x"},{"resource":"b","request-id":"x"}]`),
	} {
		client := readClient(t, bag)
		assert.ErrorContains(t, client.Err, reason)
		assert.False(t, client.Asked, reason)
	}

	assert.False(t, readClient(t, juju.Bag{"requested-secrets": "[]"}).Asked)
	assert.True(t, readClient(t, v1(`[]`)).Asked, "an empty list withdraws every request")
	// The id is the one that gen_hash of dpcharmlibs-interfaces gives.
	assert.Equal(t, "ae3456d922e47304", readClient(t, v1(`[{"resource":"logs","salt":"pepper"}]`)).Requests[0].ID)
}

func TestClientAnswers(t *testing.T) {
	const request = `{"resource":"logs","request-id":"c7ff","salt":"V1Ux","extra-user-roles":null}`
	for name, test := range map[string]struct {
		ask, answer juju.Bag
		label       string
		granted     []string
	}{
		"v0": {
			ask: juju.Bag{
				"index": "logs", "provided-secrets": `["mtls-cert"]`,
				"requested-secrets": `["username","password","tls","tls-ca","uris","read-only-uris","entity-name","entity-password"]`,
			},
			answer: juju.Bag{"index": "logs", "version": "2.19.4", "endpoints": "h0:9200,h1:9200", "secret-user": "USER", "secret-tls": "TLS"},
			label:  "link.0.user.secret", granted: []string{"USER", "TLS"},
		},
		"v0 with the CA in clear": {
			ask:    juju.Bag{"index": "logs", "requested-secrets": `["username","password"]`},
			answer: juju.Bag{"index": "logs", "version": "2.19.4", "endpoints": "h0:9200,h1:9200", "secret-user": "USER", "tls-ca": "pem"},
			label:  "link.0.user.secret", granted: []string{"USER"},
		},
		"v0 from before secrets": {
			ask:    juju.Bag{"index": "logs"},
			answer: juju.Bag{"index": "logs", "version": "2.19.4", "endpoints": "h0:9200,h1:9200", "username": "u", "password": "pw", "tls-ca": "pem"},
			label:  "link.0.user.secret",
		},
		"v1": {
			ask: juju.Bag{"version": "v1", "requests": "[" + request + "]"},
			answer: juju.Bag{
				"version": "v1", "data": `{"c7ff":` + request + `}`,
				"requests": `[{"resource":"logs","request-id":"c7ff","salt":"V1Ux","endpoints":"h0:9200,h1:9200","version":"2.19.4","secret-user":"USER","secret-tls":"TLS"}]`,
			},
			label: "link.0.c7ff.user.secret", granted: []string{"USER", "TLS"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := relate(t, "provides", "requires").theyPublish(test.ask)
			ids := map[string]juju.SecretID{}
			r.on("ours", func(c *juju.Client) {
				for _, label := range []string{"USER", "TLS"} {
					id, err := c.AddSecret(juju.AppOwned, label, map[string]string{"key": "value"})
					require.NoError(t, err)
					ids[label] = id
				}
			})
			answer := func(grants int) {
				r.on("ours", func(c *juju.Client) {
					handler := relations.NewClients(c, "link", nil)
					clients, err := handler.List()
					require.NoError(t, err)
					client := clients[0]
					assert.Equal(t, test.label, client.SecretLabel(client.Requests[0], "user"))
					service := relations.ClientService{Endpoints: []string{"h1:9200", "h0:9200"}, Version: "2.19.4", CA: "pem"}
					require.NoError(t, handler.Answer(client, service, []relations.ClientGrant{{
						Request: client.Requests[0], Index: "logs", UserSecret: ids["USER"], TLSSecret: ids["TLS"], Username: "u", Password: "pw",
					}}[:grants]))
				})
			}

			answer(1)
			published := juju.Bag{}
			for key, value := range r.Bag(r.relation.ID, "ours") {
				published[key] = strings.NewReplacer(string(ids["USER"]), "USER", string(ids["TLS"]), "TLS").Replace(value)
			}
			assert.Equal(t, test.answer, published)
			var readable []string
			r.on("theirs", func(c *juju.Client) {
				for label, id := range ids {
					if _, err := c.Secret(id); err == nil {
						readable = append(readable, label)
					}
				}
			})
			assert.ElementsMatch(t, test.granted, readable)

			writes := r.Writes()
			answer(1)
			assert.Equal(t, writes, r.Writes())
			answer(0)
			assert.Empty(t, r.Bag(r.relation.ID, "ours"))
		})
	}
}
