package juju_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/juju"
)

// getenv reads words such as "UNIT_NAME=a/0" as Juju's variables.
func getenv(words string) func(string) string {
	env := map[string]string{}
	for word := range strings.FieldsSeq(words) {
		name, value, _ := strings.Cut(word, "=")
		env["JUJU_"+name] = value
	}
	return func(name string) string { return env[name] }
}

func TestReadHook(t *testing.T) {
	for words, want := range map[string]juju.Event{
		"":                      {},
		"hooks/collect-metrics": {Name: "collect-metrics"},
		"other/install":         {Name: "install"},
		"hooks/install":         {Kind: juju.Install, Name: "install"},
		"actions/install":       {Kind: juju.Action, Name: "install"},

		"hooks/my-data-storage-detaching":                   {Kind: juju.StorageDetaching, Name: "my-data-storage-detaching", Storage: "my-data"},
		"hooks/box-pebble-custom-notice NOTICE_KEY=a.b/c":   {Kind: juju.PebbleNotice, Name: "box-pebble-custom-notice", Container: "box", NoticeKey: "a.b/c"},
		"hooks/box-pebble-check-failed PEBBLE_CHECK_NAME=x": {Kind: juju.PebbleCheckFailed, Name: "box-pebble-check-failed", Container: "box", Check: "x"},
		"hooks/secret-remove SECRET_ID=secret:x SECRET_LABEL=login SECRET_REVISION=4": {
			Kind: juju.SecretRemove, Name: "secret-remove", Secret: "secret:x", SecretLabel: "login", SecretRevision: 4,
		},
		"hooks/pebble-ready-relation-departed RELATION_ID=pebble-ready:7 REMOTE_APP=b REMOTE_UNIT=b/1 DEPARTING_UNIT=a/0": {
			Kind: juju.RelationDeparted, Name: "pebble-ready-relation-departed", Relation: juju.Relation{Endpoint: "pebble-ready", ID: 7},
			RemoteApp: "b", RemoteUnit: "b/1", DepartingUnit: "a/0",
		},
	} {
		assert.Equal(t, want, world.Must(juju.ReadHook(getenv("UNIT_NAME=a/0 DISPATCH_PATH="+words))).Event, words)
	}
	_, err := juju.ReadHook(getenv(""))
	assert.ErrorContains(t, err, "deploy it with juju")
	_, err = juju.ReadHook(getenv("UNIT_NAME=a/0 DISPATCH_PATH=hooks/db-relation-joined"))
	assert.ErrorContains(t, err, "not a relation id")
}

func TestNames(t *testing.T) {
	unit := juju.Unit("my-app/12")
	assert.Equal(t, []any{"my-app", 12, "my-app-12"}, []any{unit.App(), unit.Number(), unit.Pod()})
	assert.Equal(t, -1, juju.Unit("my-app/-3").Number())
	assert.True(t, juju.SecretID("secret:abc").Is("secret://model/abc"))
	assert.False(t, juju.SecretID("secret:abc").Is("secret:xabc"))
	assert.False(t, juju.SecretID("").Is(""))
}

func TestReadMetadata(t *testing.T) {
	assert.Equal(t, juju.Metadata{
		Name: "demo", Containers: map[string]struct{}{"box": {}},
		Peers:    map[string]juju.Endpoint{"peers": {Interface: "p"}},
		Provides: map[string]juju.Endpoint{"feed": {Interface: "i"}},
		Requires: map[string]juju.Endpoint{"source": {Interface: "i", Optional: true}},
	}, world.Must(juju.ReadMetadata(charmDir)))
	_, err := juju.ReadMetadata(fstest.MapFS{})
	assert.ErrorContains(t, err, "cannot read metadata.yaml")
}
