package juju_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/juju"
)

func FuzzHookEnvironment(f *testing.F) {
	f.Add("db/0", "hooks/peers-relation-changed", "peers:1")
	f.Add("db/1", "hooks/data-storage-detaching", "")
	f.Add("db", "actions/restart", ":")
	f.Fuzz(func(t *testing.T, unit, path, relation string) {
		env := map[string]string{"JUJU_UNIT_NAME": unit, "JUJU_DISPATCH_PATH": path, "JUJU_RELATION_ID": relation}
		hook, err := juju.ReadHook(func(name string) string { return env[name] })
		if err != nil {
			return
		}
		assert.GreaterOrEqual(t, hook.Unit.Number(), 0)
		if event := hook.Event; event.Kind != juju.Unknown && event.Kind != juju.Action {
			assert.Regexp(t, "(?s)^hooks/(.*-)?"+string(event.Kind)+"$", path)
		}
	})
}
