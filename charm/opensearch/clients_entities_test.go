package opensearch

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// chooses makes the client ask for a name, through a secret with the given content.
func (s otherSide) chooses(content ...string) (uri string) {
	s.r.t.Helper()
	uri = s.tool("secret-add", content...)
	s.tool("secret-grant", uri, "--relation", strconv.Itoa(s.relation))
	s.publish("requested-entity-secret", uri)
	return uri
}

func (r rig) relateDashboards(app string) otherSide {
	return r.relateClient(app, "index", ".opensearch-dashboards", "extra-user-roles", "kibana_server")
}

func (s otherSide) password() string { return s.secret(s.answer()["secret-user"])["password"] }

func (r rig) userNames() []string { return slices.Sorted(maps.Keys(r.Cluster().Users)) }

func (r rig) role(name string) (role api.Role) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal(r.Cluster().Roles[name], &role), name)
	return role
}

func TestClientOfTheReleaseGainsTheNewRightsAndKeepsItsLogin(t *testing.T) {
	r := serving(t, 1)
	client := r.relateClient("app", "index", "logs")
	r.settle()
	answer, user := client.answer(), r.Cluster().Users[client.user()]
	r.Cluster().Roles[client.user()] = search.Role(`{"description":"Managed by the Juju application opensearch for a client.",
		"cluster_permissions":["cluster_monitor"],"index_permissions":[{"index_patterns":["logs"],"allowed_actions":["data_access"]}]}`)
	r.Force(r.Leader(), model.Event{Kind: model.UpdateStatus})
	assert.Subset(t, r.role(client.user()).Indices[0].AllowedActions, []string{"manage_aliases", "indices:admin/create"})
	assert.Equal(t, answer, client.answer())
	assert.Equal(t, user, r.Cluster().Users[client.user()])
}

func TestClientIsNotServedThroughAnotherClientsAlias(t *testing.T) {
	r := serving(t, 1)
	first := r.relateClient("first", "index", "logs")
	r.settle()
	second := r.relateClient("second", "index", "alias")
	r.settle()
	r.assertStatus(`^blocked: .*cannot serve second: remove the alias "alias" from another client's index, logs`)
	assert.Empty(t, second.answer())
	first.remove()
	r.settle()
	assert.True(t, second.works())
}

func TestDashboardsShareOneUserUntilTheLastGoes(t *testing.T) {
	r := serving(t, 1)
	r.Cluster().Users["kibanaserver"] = search.User{Hash: "theirs"}
	first, second := r.relateDashboards("first"), r.relateDashboards("second")
	r.settle()
	r.assertStatus(`^blocked: .*the name "kibanaserver" is taken: remove that user`)
	assert.Equal(t, "theirs", r.Cluster().Users["kibanaserver"].Hash)

	delete(r.Cluster().Users, "kibanaserver")
	r.settle()
	third := r.relateDashboards("third")
	r.settle()
	r.requireActive()
	for _, client := range []otherSide{first, second, third} {
		assert.True(t, r.Cluster().Login("kibanaserver", client.password()), client.app)
		assert.Equal(t, ".opensearch-dashboards", client.answer()["index"])
	}
	assert.Equal(t, []string{"kibana_server"}, r.Cluster().Users["kibanaserver"].Roles)
	assert.Empty(t, r.Cluster().Roles)
	assert.NotContains(t, r.Cluster().Indices, ".opensearch-dashboards")

	first.remove()
	old, answer := third.password(), third.answer()
	assert.Equal(t, "kibanaserver", r.action(r.Leader(), "rotate-client-password", map[string]any{"application": "second"})["usernames"])
	r.settle()
	assert.False(t, r.Cluster().Login("kibanaserver", old))
	assert.True(t, second.works() && third.works())
	assert.NotEqual(t, answer, third.answer(), "its charm hears only of a change in the databag")

	r.Note("one that asks for an index instead takes nothing from the other")
	second.publish("index", "logs", "extra-user-roles", "")
	r.settle()
	assert.True(t, second.works() && third.works())
	assert.Equal(t, []string{"kibana_server"}, r.Cluster().Users["kibanaserver"].Roles)
	third.remove()
	r.settle()
	assert.Equal(t, []string{adminUser, second.user()}, r.userNames())
}

func TestClientChoosesItsNameAndPassword(t *testing.T) {
	r := serving(t, 1)
	r.Canary("canary-")
	client := r.relateClient("app")
	choice := client.chooses("entity-name=shop", "password=canary-first")
	client.publish("index", "logs")
	r.settle()
	assert.Equal(t, map[string]string{"username": "shop", "password": "canary-first"}, client.secret(client.answer()["secret-user"]))
	assert.True(t, client.works())
	assert.Contains(t, r.Action(r.Leader(), "rotate-client-password", map[string]any{"application": "app"}).Message, "chosen its own password")

	answer := client.answer()
	client.tool("secret-set", choice, "entity-name=shop", "password=canary-second")
	r.Until("the password has changed", func() bool {
		require.Equal(t, answer, client.answer())
		return r.Cluster().Login("shop", "canary-second")
	})

	client.tool("secret-set", choice, "entity-name=store")
	r.settle()
	assert.Equal(t, []string{adminUser, "store"}, r.userNames())
	assert.Equal(t, []string{"store"}, slices.Collect(maps.Keys(r.Cluster().Roles)))
	assert.True(t, client.works())

	r.Note("the login outlasts the client's secret")
	client.tool("secret-remove", choice)
	r.action(r.Leader(), "status-detail", nil)
	r.settle()
	r.requireActive()
	assert.True(t, client.works())
	client.remove()
	r.settle()
	assert.Equal(t, []string{adminUser}, r.userNames())
	assert.Empty(t, r.Cluster().Roles)
	assert.Empty(t, r.clientSecrets())
}

func TestClientCannotChooseWhatIsAnothers(t *testing.T) {
	r := serving(t, 1)
	r.Cluster().Users["ann"] = search.User{Hash: "theirs"}
	r.Cluster().Roles["auditors"] = search.Role(`{}`)
	r.Cluster().RoleMappings["all_access"] = json.RawMessage(`{"users":["boss-*"]}`)
	first := r.relateClient("first", "index", "logs")
	first.chooses("entity-name=shop")
	r.settle()
	client := r.relateClient("app")
	choice := client.chooses("entity-name=x")
	for i, test := range [][]string{
		{"is reserved", "entity-name=admin"},
		{"is reserved", "entity-name=kibanaserver"},
		{"is reserved", "entity-name=" + first.user()},
		{"is not words of letters", "entity-name=a*"},
		{"is not words of letters", "name=a"},
		{"not of 8 to 72 bytes", "entity-name=a", "password=short"},
		{"another client has the name", "entity-name=shop"},
		{"is taken: remove that user", "entity-name=ann"},
		{"is taken: remove that role", "entity-name=auditors"},
		{"is taken: remove it from the mapping of role all_access", "entity-name=boss-2"},
	} {
		if client.tool("secret-set", append([]string{choice}, test[1:]...)...); i == 0 {
			client.publish("index", "logs")
		}
		r.settle()
		r.assertStatus("^blocked: .*cannot serve app: .*" + test[0])
		assert.Empty(t, client.answer())
		assert.Equal(t, []string{adminUser, "ann", "shop"}, r.userNames())
	}
	client.remove()
	r.settle()
	assert.Equal(t, "theirs", r.Cluster().Users["ann"].Hash)
	assert.Contains(t, r.Cluster().Roles, "auditors")
	assert.True(t, first.works())
}

func TestClientAsksForEntities(t *testing.T) {
	r := serving(t, 1)
	const secrets = `["tls-ca","entity-name","entity-password"]`
	user := r.relateClient("user")
	user.publish("index", "logs", "entity-type", "USER", "requested-secrets", secrets,
		"entity-permissions", `[{"resource_name":"logs-*","resource_type":"index_permissions","privileges":["read"]}]`)
	group := r.relateClient("group")
	group.chooses("entity-name=night staff")
	group.publish("index", "shifts", "entity-type", "GROUP", "requested-secrets", secrets)
	r.settle()
	r.requireActive()

	login := user.secret(user.answer()["secret-entity"])
	assert.True(t, r.Cluster().Login(login["entity-name"], login["entity-password"]))
	assert.NotContains(t, user.answer(), "secret-user")
	assert.Equal(t, []api.IndexPermission{{IndexPatterns: []string{"logs-*"}, AllowedActions: []string{"read"}}}, r.role(user.user()).Indices)
	r.action(r.Leader(), "rotate-client-password", map[string]any{"application": "user"})
	assert.False(t, r.Cluster().Login(login["entity-name"], login["entity-password"]))
	assert.True(t, r.Cluster().Login(user.user(), user.secret(user.answer()["secret-entity"])["entity-password"]))

	assert.Equal(t, map[string]string{"entity-name": "night staff"}, group.secret(group.answer()["secret-entity"]))
	assert.Equal(t, []string{"shifts"}, r.role("night staff").Indices[0].IndexPatterns)
	assert.Contains(t, string(r.Cluster().RoleMappings["night staff"]), `"backend_roles":["night staff"]`)
	assert.NotContains(t, r.Cluster().Users, "night staff")
	assert.Contains(t, r.Action(r.Leader(), "rotate-client-password", map[string]any{"application": "group"}).Message, "has no user")

	user.remove()
	group.remove()
	r.settle()
	assert.Empty(t, r.Cluster().Roles)
	assert.NotContains(t, r.Cluster().RoleMappings, "night staff")
	assert.Empty(t, r.clientSecrets())
}

func TestRotateClientPassword(t *testing.T) {
	r := serving(t, 2)
	client, other := r.relateClient("app", "index", "logs"), r.relateOther("other", "requires: {search: {interface: opensearch_client}}")
	other.publish("index", "logs")
	r.settle()
	old, answer, others := client.password(), client.answer(), other.answer()
	params := map[string]any{"application": "app"}
	assert.Contains(t, r.Action(r.Unit(1), "rotate-client-password", params).Message, "opensearch/leader")
	assert.Contains(t, r.Action(r.Leader(), "rotate-client-password", map[string]any{"application": "ap"}).Message, "whose clients are: app, other")

	assert.Equal(t, client.user(), r.action(r.Leader(), "rotate-client-password", params)["usernames"])
	assert.True(t, client.works(), "as soon as the client can hear of it")
	r.settle()
	assert.False(t, r.Cluster().Login(client.user(), old))
	assert.Equal(t, answer, client.answer())
	assert.Equal(t, others, other.answer())

	r.action(r.Leader(), "rotate-client-password", map[string]any{"application": "other"})
	r.settle()
	assert.NotEqual(t, others["password"], other.answer()["password"])
	assert.True(t, r.Cluster().Login(other.user(), other.answer()["password"]))

	old = client.password()
	r.configure("suspend", "0,1")
	assert.Contains(t, r.Action(r.Leader(), "rotate-client-password", params).Message, "nothing has changed")
	assert.Equal(t, old, client.password())
}

func TestRotateClientPasswordLeavesAWorkingLoginWhateverFails(t *testing.T) {
	r := serving(t, 1)
	client := r.relateClient("app", "index", "logs")
	r.Settle()
	for _, fault := range []sim.Fault{sim.Kill, sim.Fail, sim.LoseAnswer} {
		for _, victim := range []string{"PUT /_plugins/_security/api/internalusers", "secret-set", "relation-set", "commit"} {
			hit := false
			r.Inject = func(call sim.Call) sim.Fault {
				if call.Event.Kind != model.Action || !strings.HasPrefix(call.What, victim) {
					return sim.None
				}
				hit = true
				return fault
			}
			r.Action(r.Leader(), "rotate-client-password", map[string]any{"application": "app"})
			r.Settle()
			require.True(t, hit, victim)
			require.True(t, client.works(), fmt.Sprint(fault, victim))
		}
	}
}

func TestClientGetsTheOperatorsRolesAndNoOthers(t *testing.T) {
	r := serving(t, 1)
	roles := r.Cluster().Roles
	roles["readall"], roles["alerting"], roles["security_rest_api_access"] = search.Role(`{"static":true}`), search.Role(`{"reserved":true}`), search.Role(`{}`)
	roles["tls"] = search.Role(`{"cluster_permissions":["restapi:admin/ssl/certs/reload"]}`)
	roles["shop"] = search.Role(`{"description":"Managed by the Juju application data for a client."}`)
	client := r.relateClient("app", "index", "logs", "extra-user-roles", "Reader,readall,alerting,security_rest_api_access,shop,tls")
	group := r.relateClient("group")
	group.chooses("entity-name=staff")
	group.publish("index", "logs", "entity-type", "GROUP", "extra-group-roles", "Reader")
	r.settle()
	assert.Equal(t, []string{client.user()}, r.Cluster().Users[client.user()].Roles)

	roles["Reader"] = search.Role(`{"index_permissions":[{"index_patterns":["books"],"allowed_actions":["read"],"fls":["title"]}]}`)
	r.Force(r.Leader(), model.Event{Kind: model.UpdateStatus})
	r.settle()
	assert.Equal(t, []string{"Reader", client.user()}, r.Cluster().Users[client.user()].Roles)
	assert.True(t, client.works())
	r.assertStatus(`^active: .*ignoring what app asks for: undeclared role "alerting", undeclared role "readall"`)
	assert.Equal(t, api.IndexPermission{IndexPatterns: []string{"books"}, AllowedActions: []string{"read"}, FLS: []string{"title"}}, r.role("staff").Indices[1])

	delete(roles, "Reader")
	client.publish("extra-user-roles", "")
	r.settle()
	assert.Equal(t, []string{client.user()}, r.Cluster().Users[client.user()].Roles)
	assert.Len(t, r.role("staff").Indices, 1)
}
