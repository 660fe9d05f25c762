package model_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
)

var writes = []string{"state-set k=v", "relation-set -r 0 k=v", "relation-set -r 0 --app k=v", "open-port 80", "secret-add key=v"}

func TestAHookCommitsAllOrNothing(t *testing.T) {
	for name, end := range map[string]func(*world, *model.Hook){
		"non-zero exit":   func(_ *world, h *model.Hook) { assert.ErrorContains(t, h.Finish(1), "exit status 1") },
		"killed":          func(_ *world, h *model.Hook) { h.Kill() },
		"injected fault":  func(w *world, h *model.Hook) { w.ok(w.FailNextCommit("a/0")); assert.Error(t, h.Finish(0)) },
		"leadership lost": func(w *world, h *model.Hook) { w.ok(w.Elect("a/1")); assert.Error(t, h.Finish(0)) },
		"missing secret": func(w *world, h *model.Hook) {
			w.tool(h, "secret-remove "+strings.Repeat("0", 20))
			assert.ErrorContains(t, h.Finish(0), "not found")
		},
		"state over quota": func(w *world, h *model.Hook) {
			for i := range 33 {
				w.tool(h, fmt.Sprintf("state-set k%d=%s", i, strings.Repeat("x", 64<<10)))
			}
			assert.ErrorContains(t, h.Finish(0), "max allowed size")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := started(t, 2)
			w.ok(w.Trust("a", true))
			h := w.begin("a/0", "config-changed")
			for _, line := range writes {
				w.tool(h, line)
			}
			w.tool(h, "status-set --application blocked immediate")
			end(w, h)
			assert.Zero(t, w.Writes())
			assert.Empty(t, w.UnitState("a/0"))
			assert.Empty(t, w.Bag(0, "a"))
			assert.Empty(t, w.Secrets())
			assert.Empty(t, w.Unit("a/0").Ports)
			assert.Equal(t, "immediate", w.Snapshot().Applications[0].Status.Message)
		})
	}
}

func TestWritesCountsOnlyChanges(t *testing.T) {
	w := started(t, 1)
	uri := w.exec("a/0", writes...)
	assert.Equal(t, len(writes), w.Writes())
	w.exec("a/0", writes[:4]...)
	w.exec("a/0", "secret-set "+uri+" key=v", "state-delete absent", "relation-set -r 0 absent=", "close-port 81")
	assert.Equal(t, len(writes), w.Writes())
}

func TestAFailedHookIsRetriedWithBackoff(t *testing.T) {
	w := started(t, 1)
	w.ok(w.SetModelConfig(map[string]string{"update-status-hook-interval": "1h"}))
	w.ok(w.Trust("a", true))
	for _, seconds := range []int{5, 10, 20, 40, 80, 160, 300, 300} {
		require.Error(t, w.begin("a/0", "config-changed").Finish(1))
		w.ok(w.Notice("a/0", "box", "1", "example.com/held"))
		w.owesNothing("a/0")
		next, _ := w.NextTimer()
		assert.Equal(t, time.Duration(seconds)*time.Second, next.Sub(w.now))
		w.now = next
	}
	assert.Equal(t, `hook failed: "config-changed"`, w.Unit("a/0").Workload.Message)
	assert.Equal(t, hooks{"a/0": {"config-changed", "box-pebble-custom-notice"}}, w.settle())
}

func TestWithoutRetriesOnlyActionsAndTheOperatorGetThrough(t *testing.T) {
	w := started(t, 1)
	w.ok(w.SetModelConfig(map[string]string{"automatically-retry-hooks": "false"}))
	w.ok(w.Trust("a", true))
	require.Error(t, w.begin("a/0", "config-changed").Finish(1))
	w.now = w.now.Add(time.Minute)
	_, err := w.RunAction("a/0", "backup", map[string]any{"name": "x"})
	w.ok(err)
	w.ok(w.begin("a/0", "backup").Finish(0))
	assert.ErrorContains(t, w.Settle(w.record), `a/0: hook failed: "config-changed"`)

	w.ok(w.Resolve("a/0", true))
	require.Error(t, w.begin("a/0", "config-changed").Finish(1))
	w.ok(w.Resolve("a/0", false))
	assert.Empty(t, w.settle())
}

func TestAUnitInErrorGetsNoStop(t *testing.T) {
	w := started(t, 1)
	w.ok(w.Trust("a", true))
	require.Error(t, w.begin("a/0", "config-changed").Finish(1))
	w.ok(w.DeletePod("a/0"))
	assert.NotContains(t, w.settle()["a/0"], "stop")
}

func TestAKilledHookRunsAgainFirst(t *testing.T) {
	w := started(t, 1)
	w.ok(w.Trust("a", true))
	w.begin("a/0", "config-changed").Kill()
	w.ok(w.PebbleReady("a/0", "box"))
	assert.Equal(t, hooks{"a/0": {"config-changed", "box-pebble-ready"}}, w.settle())
}

func TestRepeatLeavesWhatIsOwed(t *testing.T) {
	w := started(t, 1)
	w.ok(w.Trust("a", true))
	w.settle()
	w.ok(w.Trust("a", false))
	h, err := w.Repeat("a/0")
	w.ok(err)
	assert.Equal(t, model.ConfigChanged, h.Event().Kind)
	_, err = w.Exec("a/0")
	assert.ErrorContains(t, err, "config-changed is running")
	w.tool(h, "is-leader --format=json")
	assert.Equal(t, [][]string{{"is-leader", "--format=json"}}, h.Calls())
	w.ok(h.Finish(0))
	assert.Equal(t, hooks{"a/0": {"config-changed"}}, w.settle())
}

func TestSettleGivesUpOnACharmThatNeverRests(t *testing.T) {
	w := started(t, 1)
	w.ok(w.Trust("a", true))
	assert.ErrorContains(t, w.Settle(func(*model.Hook) int {
		w.ok(w.Notice("a/0", "box", "1", "example.com/again"))
		return 0
	}), "still owed")
}

func TestIsLeaderIsCachedWithinAHook(t *testing.T) {
	w := started(t, 2)
	leader, follower := w.open("a/0"), w.open("a/1")
	assert.Equal(t, "True", w.tool(leader, "is-leader"))
	assert.Equal(t, "False", w.tool(follower, "is-leader"))
	w.ok(w.Elect("a/1"))
	assert.Equal(t, "True", w.tool(leader, "is-leader"))
	w.now = w.now.Add(30 * time.Second)
	assert.Equal(t, "False", w.tool(leader, "is-leader"))
	assert.Equal(t, "False", w.tool(follower, "is-leader"))
}

func TestActions(t *testing.T) {
	w := started(t, 1)
	for want, params := range map[string]map[string]any{
		"missing property 'name'": nil,
		"want string":             {"name": 1},
		"minimum":                 {"name": "x", "keep": 0},
		"'colour' not allowed":    {"name": "x", "colour": "red"},
	} {
		_, err := w.RunAction("a/0", "backup", params)
		assert.ErrorContains(t, err, want)
	}

	id, err := w.RunAction("a/leader", "backup", map[string]any{"name": "x"})
	w.ok(err)
	h := w.begin("a/0", "backup")
	assert.Subset(t, h.Env(), map[string]string{"JUJU_DISPATCH_PATH": "actions/backup", "JUJU_HOOK_NAME": "", "JUJU_ACTION_UUID": "1"})
	assert.JSONEq(t, `{"name":"x","keep":3,"where":{"zone":"a"}}`, w.tool(h, "action-get --format=json"))
	assert.Equal(t, "a", w.tool(h, "action-get where.zone"))
	w.refused(h, "action-set a_b=1", 2, "lowercase alphanumeric")
	w.refused(h, "action-set a.stdout=1", 2, "reserved")
	for _, line := range []string{"action-set a.b=1 c=x=y", "action-log -- half way", "action-fail why", "state-set k=v"} {
		w.tool(h, line)
	}
	w.ok(h.Finish(0))
	task, err := w.Task(id)
	w.ok(err)
	assert.Equal(t, []string{model.TaskFailed, "why", "half way"}, []string{task.Status, task.Message, task.Log[0].Message})
	assert.Equal(t, map[string]any{"a": map[string]any{"b": "1"}, "c": "x=y"}, task.Results)
	assert.NotEmpty(t, w.UnitState("a/0"), "action-fail does not discard writes")

	id, err = w.RunAction("a/0", "backup", map[string]any{"name": "x"})
	w.ok(err)
	require.Error(t, w.begin("a/0", "backup").Finish(3))
	task, err = w.Task(id)
	w.ok(err)
	assert.Equal(t, "exit status 3", task.Message)
	assert.Empty(t, w.settle(), "the unit is not in error")
}
