package opensearch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/model"
	"opensearch-charm/internal/sim"
)

// failOnce makes the first call that starts with a text fail.
func (r rig) failOnce(text string) {
	r.Inject = func(call sim.Call) sim.Fault {
		if !strings.HasPrefix(call.What, text) {
			return sim.None
		}
		r.Inject = nil
		return sim.Fail
	}
}

// No pebble-ready follows for a container that has only missed a call.
func TestACallThatPebbleMissesLosesNoChange(t *testing.T) {
	r := deployed(t, "3.5", 2)
	r.failOnce("ping")
	r.Force(r.Unit(1), model.Event{Kind: model.ConfigChanged})
	r.Settle()
	r.requireActive()

	for _, call := range []string{"ping", "notify"} {
		r.failOnce(call)
		password := r.action(r.Leader(), "set-password", nil)["password"].(string)
		r.Settle()
		assert.Nil(t, r.Inject, call)
		assert.True(t, r.Cluster().Login("admin", password), call)
	}
}
