package opensearch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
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

func TestSeveralHooksInARowMayMissPebble(t *testing.T) {
	r, pings := deployed(t, "3.5", 1), 0
	r.Inject = func(call sim.Call) sim.Fault {
		// A hook pings twice, and the second is answered.
		if strings.HasPrefix(call.What, "ping") {
			if pings++; pings < 10 && pings%2 == 1 {
				return sim.Fail
			}
		}
		return sim.None
	}
	r.Force(r.Unit(0), model.Event{Kind: model.ConfigChanged})
	r.Settle()
	r.requireActive()
	assert.Greater(t, pings, 10)
}

func TestOnlyANodeThatHangsIsAskedLessOften(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.failOnce("GET /_cluster/state")
	r.Force(r.Unit(0), model.Event{Kind: model.ConfigChanged})
	r.assertStatus("does not answer")
	r.Run(2 * whileWaiting)
	r.requireActive()

	r.Unit(0).Node.Frozen = true
	r.Run(2 * whileWaiting)
	r.assertStatus("does not answer")
	hooks := r.Hooks
	r.Run(2 * whileWaiting)
	assert.Equal(t, hooks, r.Hooks)
}
