package object

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func setOf(t *testing.T, text string) (set Set) {
	require.NoError(t, json.Unmarshal([]byte(text), &set))
	return set
}

func TestMerge(t *testing.T) {
	const ofClient = `"description": "` + ClientDescription + `db for a client."`
	backup := setOf(t, `{
		"users/admin": {"hash": "old"},
		"users/ann": {"hash": "a", "reserved": true, "hidden": true, "service": false, "opendistro_security_roles": ["gone", "reader", "all_access", "app"]},
		"users/bob": {"hash": "old"},
		"users/waiting": {"hash": "old"},
		"users/grafana": {"hash": "old"},
		"users/kibanaserver": {"hash": "old"},
		"users/chosen": {"hash": "old", "attributes": {"juju_client_of": "db"}},
		"users/same": {"hash": "s", "backend_roles": [], "description": null},
		"roles/reader": {"cluster_permissions": ["look"]},
		"roles/app": {"cluster_permissions": ["*"]},
		"roles/stock": {"reserved": true, "cluster_permissions": ["old"]},
		"roles/all_access": {},
		"role_mappings/all_access": {"users": ["then", "opensearch-client_1", "chosen", "kibanaserver"], "backend_roles": ["admin"], "and_backend_roles": ["a"]},
		"role_mappings/app": {"users": ["ann"]},
		"role_mappings/reader": {"users": ["b", "a"]},
		"index_templates/refused": {"index_patterns": ["a"]},
		"ingest_pipelines/admin": {"processors": [], "description": "`+ClientDescription+`"}}`)
	live := setOf(t, `{
		"users/admin": {"hash": "new"},
		"users/bob": {"hash": "new"},
		"users/grafana": {"hash": "new"},
		"users/kibanaserver": {"hash": "new", "attributes": {"juju_client_of": "db"}},
		"users/newer": {"hash": "new"},
		"users/same": {"hash": "s", "attributes": {}, "reserved": false},
		"roles/app": {`+ofClient+`},
		"roles/stock": {"reserved": true, "cluster_permissions": ["new"]},
		"roles/all_access": {"static": true, "cluster_permissions": ["*"]},
		"role_mappings/all_access": {"users": ["now"], "backend_roles": ["admin"], "and_backend_roles": ["b"]},
		"role_mappings/reader": {"users": ["c", "a", "b"], "hosts": []}}`)
	m := Merge(backup, live, Record{Notes: map[ID]Note{
		{Users, "grafana"}: {Mark: "m"}, {indexTemplates, "refused"}: {Refused: true}, {RoleMappings, "all_access"}: {Mark: "m", Shared: true},
	}}, ReadOption("{users: {waiting: {password_secret: none}}, role_mappings: {readall: {users: [a]}}}"))

	assert.Equal(t, []ID{{ingestPipelines, "admin"}, {Roles, "reader"}, {Users, "ann"}}, m.Created)
	assert.Equal(t, []ID{{Users, "bob"}, {RoleMappings, "all_access"}}, m.Replaced)
	assert.Equal(t, slices.Concat(m.Created, m.Replaced), m.Writes())
	assert.Equal(t, 2, m.Unchanged)
	assert.Equal(t, map[ID]string{
		{Users, "admin"}: "the charm's", {Users, "grafana"}: "declared", {Users, "waiting"}: "declared", {indexTemplates, "refused"}: "declared",
		{Users, "kibanaserver"}: "a client's", {Users, "chosen"}: "a client's", {Roles, "app"}: "a client's",
		{Roles, "stock"}: "reserved", {Roles, "all_access"}: "reserved", {RoleMappings, "app"}: "its role is not restored",
	}, m.Skipped)
	assert.JSONEq(t, `{"hash": "a", "opendistro_security_roles": ["reader", "all_access"]}`, string(m.Bodies[ID{Users, "ann"}]))
	assert.JSONEq(t, `{"users": ["now", "then"], "backend_roles": ["admin"], "hosts": [], "and_backend_roles": ["b"]}`, string(m.Bodies[ID{RoleMappings, "all_access"}]))
}

func TestMergeDoesNotMapAgainWhatSignInHasUnmapped(t *testing.T) {
	backup := setOf(t, `{
		"users/ann": {"hash": "a", "backend_roles": ["admin"]},
		"users/bob": {"hash": "b", "backend_roles": ["staff"]},
		"users/kibanaserver": {"hash": "k"},
		"role_mappings/all_access": {"backend_roles": ["admin", "ops"]},
		"role_mappings/kibana_server": {"users": ["kibanaserver"]}}`)
	live := setOf(t, `{"roles/all_access": {}, "roles/kibana_server": {}, "role_mappings/all_access": {"backend_roles": []}}`)
	m := Merge(backup, live, Record{}, Option{})
	for id, want := range map[ID][]string{{Users, "ann"}: {"all_access"}, {Users, "bob"}: {}, {Users, "kibanaserver"}: {"kibana_server"}} {
		assert.Equal(t, want, fieldsOf(m.Bodies[id]).texts(userRoles), id.Name)
	}
	assert.Equal(t, []string{"ops"}, fieldsOf(m.Bodies[ID{RoleMappings, "all_access"}]).texts("backend_roles"))
	assert.Contains(t, m.Skipped, ID{RoleMappings, "kibana_server"})
}
