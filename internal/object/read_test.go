package object

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadOptionKeepsWhatWasTyped(t *testing.T) {
	option := ReadOption(`ingest_pipelines:
  007: {n: 12345678901234567890, f: 1.10, on: True, text: [010, no, 2030-01-01, "1", "{{a}}", 1_000, .5], none: null, a.b: c, adopt: yes}`)
	require.Empty(t, option.Mistakes)
	o := option.Objects[ID{"ingest_pipelines", "007"}]
	assert.True(t, o.Adopt)
	assert.Equal(t, `{"a.b":"c","f":1.10,"n":12345678901234567890,"none":null,"on":true,"text":["010","no","2030-01-01","1","{{a}}","1_000",".5"]}`, string(o.Body)) //nolint:testifylint // The digits must stay.
}

func TestReadOptionNamesTheFix(t *testing.T) {
	for text, fix := range map[string]string{
		"role: {}":                                      "unknown kind: use one of action_groups, component_templates",
		"roles: [a]":                                    "a map from each name to its body",
		"roles: {a: [b]}":                               "give its body as a map",
		"roles: {a: {adopt: maybe}}":                    "set adopt to true or false",
		"index_templates: {'a*': }":                     "use a name without *",
		"ingest_pipelines: {a/b: }":                     "use a name without *",
		"ingest_pipelines: {_simulate: }":               "starts with a letter or a digit",
		"ingest_pipelines: {..: }":                      "starts with a letter or a digit",
		"action_groups: {'indices:data/read': }":        "use a name with",
		"users: {'a:b': }":                              "no colon",
		"users: {kibanaserver: }":                       "the charm keeps this user",
		"users: {a: {hash: b}}":                         "remove its password or hash",
		"users: {a: {password_secret: hunter22}}":       "the \"secret:...\" URI",
		"users: {a: {attributes: {juju_client_of: b}}}": "which are the charm's",
		"role_mappings: {opensearch-client_1: }":        "for a related client",
	} {
		mistakes := ReadOption(text).Mistakes
		require.Len(t, mistakes, 1, text)
		assert.ErrorContains(t, mistakes[0], fix, text)
		assert.NotContains(t, mistakes[0].Error(), "hunter22")
	}
}

func TestGatherJoinsSources(t *testing.T) {
	role, mapping := ID{Roles, "r"}, ID{RoleMappings, "r"}
	source := func(name, user string) Source {
		body := json.RawMessage(`{"users": ["` + user + `"]}`)
		return Source{Name: name, Objects: map[ID]*Object{role: {Body: body}, mapping: {Body: body}}}
	}
	same, err := Gather([]Source{source("a", "x"), source("b", "x")})
	require.NoError(t, err)
	assert.Empty(t, same.Faults)

	different, err := Gather([]Source{source("a", "y"), source("b", "x")})
	require.NoError(t, err)
	assert.JSONEq(t, `{"users":["x","y"]}`, string(different.objects[mapping].Body))
	assert.Len(t, different.Faults, 1)
	assert.ErrorContains(t, different.Faults[role], `plugin "b": remove one of two, since a declares it differently`)
}

func TestTooManyObjectsAreRefused(t *testing.T) {
	var text strings.Builder
	text.WriteString("roles:\n")
	for i := range MaxObjects + 1 {
		fmt.Fprintf(&text, "  r%d: {}\n", i)
	}
	_, err := Gather([]Source{ReadOption(text.String()).Source})
	assert.ErrorContains(t, err, "the limit is 3000")
}

func FuzzReadOption(f *testing.F) {
	f.Add("roles: {a: &a {b: [1, 1e999, .inf, 0x1]}, c: *a}\nusers: {d: {password_secret: 'secret:e'}}\nf: g")
	f.Fuzz(func(t *testing.T, text string) {
		for id, o := range ReadOption(text).Objects {
			assert.True(t, o == nil || json.Valid(o.Body), id)
		}
	})
}
