package opensearch

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// otherSide is an application that is related to the charm, and whose part the test plays.
type otherSide struct {
	r        rig
	app      string
	relation int
}

func (r rig) relateOther(app, endpoints string) otherSide {
	r.t.Helper()
	charm, err := model.ReadCharm(fstest.MapFS{"metadata.yaml": {Data: []byte("{name: other, summary: s, description: d, " + endpoints + "}")}})
	r.Must(err)
	r.Must(r.Model.Deploy(app, charm, model.DeployOptions{}))
	id, err := r.Model.Integrate(sim.App, app)
	r.Must(err)
	r.Until(app+" has joined", func() bool { return !r.Model.Unit(app + "/0").Busy })
	return otherSide{r, app, id}
}

// publish merges keys and values, given in turn, into the application's databag.
func (s otherSide) publish(pairs ...string) {
	s.r.t.Helper()
	hook, err := s.r.Model.Exec(s.app + "/0")
	s.r.Must(err)
	s.publishIn(hook, pairs...)
	s.r.Must(hook.Finish(0))
}

func (s otherSide) publishIn(hook *model.Hook, pairs ...string) {
	args := []string{"-r", strconv.Itoa(s.relation), "--app"}
	for pair := range slices.Chunk(pairs, 2) {
		args = append(args, pair[0]+"="+pair[1])
	}
	_, stderr, code := hook.Tool("relation-set", args, nil)
	require.Zero(s.r.t, code, string(stderr))
}

func (s otherSide) remove() { s.r.Must(s.r.Model.RemoveRelation(sim.App, s.app)) }

func (s otherSide) answer() map[string]string { return s.r.Model.Bag(s.relation, sim.App) }

// secret reads a secret of the answer, which must have been granted.
func (s otherSide) secret(uri string) map[string]string {
	s.r.t.Helper()
	secret, err := s.r.Model.Secret(uri)
	s.r.Must(err)
	require.Contains(s.r.t, secret.Grants, s.app)
	return secret.Content
}

func (s otherSide) user() string { return fmt.Sprintf("opensearch-client_%d", s.relation) }

// works reports whether the login of a v0 answer is good.
func (s otherSide) works() bool {
	s.r.t.Helper()
	login := s.secret(s.answer()["secret-user"])
	s.r.Canary(login["password"])
	return s.r.Cluster().Login(login["username"], login["password"])
}

// serving returns a cluster that can create indices.
func serving(t *testing.T, units int) rig {
	t.Helper()
	return deployed(t, "2.19", units).withIndices()
}

// withIndices lets the nodes create indices. The name "alias" is one of "logs".
func (r rig) withIndices() rig {
	r.Search.HandleElected("GET /_resolve/index/{name}", func(call search.Request) (int, any) {
		if call.PathValue("name") == "alias" {
			return http.StatusOK, json.RawMessage(`{"aliases":[{"name":"alias","indices":["logs"]}]}`)
		}
		return http.StatusOK, json.RawMessage(`{"aliases":[]}`)
	})
	r.Search.HandleElected("/{index}", func(call search.Request) (int, any) {
		name := call.PathValue("index")
		switch {
		case call.Method == http.MethodHead && call.Cluster.Indices[name] == nil && name != "alias":
			return http.StatusNotFound, nil
		case call.Method == http.MethodHead:
		case name == "too-many-shards":
			return search.Fail(http.StatusBadRequest, "validation_exception", "this action would add [2] total shards")
		default:
			call.Cluster.Create(search.Index{Name: name, Everywhere: true})
			call.Changed("")
		}
		return http.StatusOK, nil
	})
	return r
}

func (r rig) relateClient(app string, pairs ...string) otherSide {
	r.t.Helper()
	client := r.relateOther(app, "requires: {search: {interface: opensearch_client}}")
	client.publish(append(pairs, "requested-secrets", `["username","password","tls-ca"]`)...)
	return client
}

func (r rig) clientSecrets() []model.Secret {
	return slices.DeleteFunc(r.Model.Secrets(), func(s model.Secret) bool { return !strings.HasPrefix(s.Label, clientsEndpoint) })
}

func TestClientGetsAnIndexAndAUser(t *testing.T) {
	r := serving(t, 1)
	client := r.relateClient("app", "index", "logs")
	r.Until("the client is answered", func() bool { return len(client.answer()) > 0 })
	assert.True(t, client.works())
	r.settle()
	r.requireActive()
	assert.Contains(t, r.Cluster().Indices, "logs")
	assert.Contains(t, string(r.Cluster().Roles[client.user()]), `"index_patterns":["logs"]`)
	assert.Equal(t, "logs", client.answer()["index"])
	assert.Equal(t, r.Unit(0).Node.Host+":9200", client.answer()["endpoints"])
	assert.Equal(t, r.Unit(0).File("charm/ca.crt"), client.secret(client.answer()["secret-tls"])["tls-ca"])

	r.Note("another index keeps the login")
	secret := client.answer()["secret-user"]
	client.publish("index", "books")
	r.settle()
	assert.Equal(t, "books", client.answer()["index"])
	assert.Equal(t, secret, client.answer()["secret-user"])
	assert.NotContains(t, string(r.Cluster().Roles[client.user()]), "logs")

	r.Note("a request that turns bad keeps what it had")
	for _, bad := range [][]string{{"index", "Books"}, {"version", "v7"}} {
		client.publish(bad...)
		r.settle()
		r.assertStatus(`^blocked: \(opensearch-client\) cannot serve app: .*` + bad[1])
		assert.Equal(t, "books", client.answer()["index"])
		assert.True(t, client.works())
	}

	r.Note("a user and a role that were deleted come back, and an index does not")
	client.publish("index", "books", "version", "")
	delete(r.Cluster().Users, client.user())
	delete(r.Cluster().Roles, client.user())
	r.Cluster().Delete("books")
	r.settle()
	r.requireActive()
	assert.True(t, client.works())
	assert.Contains(t, r.Cluster().Roles, client.user())
	assert.NotContains(t, r.Cluster().Indices, "books")

	client.remove()
	r.settle()
	assert.Equal(t, []string{adminUser}, slices.Collect(maps.Keys(r.Cluster().Users)))
	assert.Empty(t, r.Cluster().Roles)
	assert.Empty(t, r.clientSecrets())
	assert.Contains(t, r.Cluster().Indices, "logs")
}

func TestClientFromBeforeSecretsReadsItsLoginInClear(t *testing.T) {
	r := serving(t, 1)
	client := r.relateOther("app", "requires: {search: {interface: opensearch_client}}")
	client.publish("index", "logs")
	r.settle()
	assert.True(t, r.Cluster().Login(client.answer()["username"], client.answer()["password"]))
}

func TestClientWithSeveralRequests(t *testing.T) {
	r := serving(t, 1)
	const logs, books = `{"resource":"logs","request-id":"a"}`, `{"resource":"books","request-id":"b","extra-user-roles":"admin,root"}`
	client := r.relateClient("app", "version", "v1", "requests", "["+logs+`,{"entity-type":"ROBOT"},`+books+"]")
	answered := func() (responses []map[string]string) {
		r.settle()
		require.NoError(t, json.Unmarshal([]byte(client.answer()["requests"]), &responses))
		return responses
	}
	responses := answered()
	require.Len(t, responses, 2)
	for _, response := range responses {
		login := client.secret(response["secret-user"])
		assert.Equal(t, client.user()+"_"+response["request-id"], login["username"])
		assert.True(t, r.Cluster().Login(login["username"], login["password"]))
	}
	assert.Contains(t, string(r.Cluster().Roles[client.user()+"_b"]), `"index_patterns":["*"]`)
	r.assertStatus("^blocked: .*neither USER nor GROUP")

	client.publish("requests", "["+books+"]")
	assert.Equal(t, responses[1:], answered())
	assert.NotContains(t, r.Cluster().Users, client.user()+"_a")
	assert.Len(t, r.clientSecrets(), 2)
	r.assertStatus(`^active: .*undeclared role "root"`)
}

func TestClientThatIsRefusedHoldsUpNoOther(t *testing.T) {
	r := serving(t, 1)
	refused := []otherSide{r.relateClient("wild", "index", "*"), r.relateClient("big", "index", "too-many-shards"), r.relateClient("taken", "index", "a")}
	theirs := search.User{Hash: "theirs"}
	r.Cluster().Users[refused[2].user()] = theirs
	good := r.relateClient("good", "index", "logs")
	r.settle()
	assert.True(t, good.works())
	detail := fmt.Sprint(r.Action(r.Leader(), "status-detail", nil).Results["components"])
	for i, reason := range []string{"has a wildcard", "would add [2] total shards", "name is taken: delete user and role"} {
		assert.Contains(t, detail, reason)
		assert.Empty(t, refused[i].answer())
		refused[i].remove()
	}
	r.settle()
	r.requireActive()
	assert.Equal(t, theirs, r.Cluster().Users[refused[2].user()])
	assert.Len(t, r.clientSecrets(), 2)
}

func TestClientSurvivesADeadHookAtEveryWrite(t *testing.T) {
	for victim, killed := 0, true; killed; victim++ {
		r := serving(t, 1)
		writes := 0
		killed = false
		r.Inject = func(call sim.Call) sim.Fault {
			if !call.Changes || call.To == "pebble" {
				return sim.None
			}
			if strings.Contains(call.What, "PUT /_plugins/_security/api/internalusers") {
				assert.NotEmpty(t, r.clientSecrets(), "the cluster gets a password that Juju has yet to commit")
			}
			if writes++; writes-1 != victim {
				return sim.None
			}
			killed = true
			return sim.Kill
		}
		client := r.relateClient("app", "index", "logs")
		r.Settle()
		require.True(t, client.works(), victim)
		client.remove()
		r.Settle()
		require.Len(t, r.Cluster().Users, 1, victim)
		require.Empty(t, r.Cluster().Roles, victim)
		require.Empty(t, r.clientSecrets(), victim)
	}
}

func TestClientRemovalOutlastsAnOutageAndItsLeader(t *testing.T) {
	r := serving(t, 3)
	client := r.relateClient("app", "index", "logs")
	r.settle()
	r.configure("suspend", "0,1,2")
	client.remove()
	r.Settle()
	r.Elect(r.Unit(2))
	r.configure("suspend", "")
	assert.NotContains(t, r.Cluster().Users, client.user())
	assert.Empty(t, r.clientSecrets())
}

func TestClientEndpointsFollowScalingAndNotRestarts(t *testing.T) {
	r := serving(t, 2)
	client := r.relateClient("app", "index", "logs")
	endpoints := func() int { return strings.Count(client.answer()["endpoints"], ":9200") }
	r.Scale(3)
	r.Until("the new node is listed", func() bool { return endpoints() == 3 })
	assert.NotNil(t, r.Unit(2).Node.Cluster())
	r.settle()

	steady := client.answer()
	r.Inject = func(sim.Call) sim.Fault {
		require.Equal(t, steady, client.answer())
		return sim.None
	}
	r.configure("heap_size", "700m")
	r.Unit(1).LosePod()
	r.settle()
	r.assertStarts(2, 3, 2)
	r.Inject = nil

	r.Elect(r.Unit(2))
	r.Scale(1)
	r.settle()
	assert.Equal(t, 1, endpoints())
	login := client.secret(steady["secret-user"])

	r.Scale(0)
	r.Settle()
	r.Scale(1)
	r.settle()
	assert.Equal(t, login, client.secret(client.answer()["secret-user"]))
	assert.True(t, client.works())
	assert.Empty(t, r.effects("DELETE /_plugins/_security"))
}

func TestIdlePassAsksTheSameOfTheClusterForAnyNumberOfClients(t *testing.T) {
	r := serving(t, 1)
	idle := func() (requests int, secretReads int) {
		r.Settle()
		r.Inject = func(call sim.Call) sim.Fault {
			if call.To == "api" {
				requests++
			} else if strings.HasPrefix(call.What, "secret-") {
				secretReads++
			}
			return sim.None
		}
		r.Force(r.Leader(), model.Event{Kind: model.UpdateStatus})
		r.Inject = nil
		return requests, secretReads
	}
	r.relateClient("first", "index", "logs")
	requests, secretReads := idle()
	require.Positive(t, requests)
	assert.Zero(t, secretReads)
	for i := range 8 {
		r.relateClient(fmt.Sprint("app", i), "index", "logs")
	}
	moreRequests, moreSecretReads := idle()
	assert.Len(t, r.Cluster().Roles, 9)
	assert.Equal(t, requests, moreRequests)
	assert.Equal(t, secretReads, moreSecretReads)
}

func TestClientsOfAnEarlierDeploymentLoseTheirUsers(t *testing.T) {
	r := newRig(t)
	r.Deploy("2.19", model.DeployOptions{})
	r.Until("there is a cluster", func() bool { return r.Cluster() != nil })
	users := r.Cluster().Users
	users["opensearch-client_4"] = search.User{Attributes: map[string]string{ownerAttribute: sim.App}}
	users["opensearch-client_5"] = search.User{Attributes: map[string]string{ownerAttribute: "another-app"}}
	r.settle()
	assert.ElementsMatch(t, []string{adminUser, "opensearch-client_5"}, slices.Collect(maps.Keys(users)))
}

func TestClientsAreNotRemovedWhileRelationsAreStillBeingCreated(t *testing.T) {
	r := serving(t, 1)
	client := r.relateClient("app", "index", "logs")
	r.Settle()
	const unheardOf = "opensearch-client_9"
	r.Cluster().Users[unheardOf] = r.Cluster().Users[client.user()]
	r.Force(r.Leader(), model.Event{Kind: model.RelationCreated, Endpoint: clientsEndpoint, Relation: client.relation, RemoteApp: client.app})
	assert.Contains(t, r.Cluster().Users, unheardOf)
	r.Force(r.Leader(), model.Event{Kind: model.UpdateStatus})
	assert.NotContains(t, r.Cluster().Users, unheardOf)
}
