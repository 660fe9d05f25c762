package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
)

// paused has a refresh of the image that has reached a/2 alone.
func paused(t *testing.T) *world {
	w := started(t, 3)
	w.ok(w.SetPartition("a", 2))
	w.ok(w.Refresh("a", nil, map[string]string{"image": "new"}))
	w.settle()
	return w
}

func TestControllerRestartSilencesOldPodsAndTheirLeaderStays(t *testing.T) {
	w := paused(t)
	w.RestartController()
	w.ok(w.SetConfig("a", map[string]string{"count": "2"}))
	id, err := w.RunAction("a/leader", "backup", map[string]any{"name": "x"})
	w.ok(err)
	assert.Equal(t, hooks{"a/2": {"start", "config-changed"}}, w.settle())
	assert.Equal(t, "a/0", w.Leader("a"))
	assert.True(t, w.Pods()[0].Ready)

	w.ok(w.SetPartition("a", 0))
	assert.Equal(t, recreated[1:], w.settle()["a/1"], "a silent pod runs no stop")
	task, err := w.Task(id)
	w.ok(err)
	assert.Equal(t, model.TaskCompleted, task.Status, "the next pod runs what was queued")
}

func TestOnDeleteReplacesOnlyWhatIsDeleted(t *testing.T) {
	w := paused(t)
	w.ok(w.SetOnDelete("a"))
	w.ok(w.DeletePod("a/0"))
	assert.Equal(t, hooks{"a/0": recreated}, w.settle())
	assert.Equal(t, "new", w.Pods()[0].Resources["image"])
}

func TestEarlyKubernetes135ReplacesNoPodWhileOneIsNotReady(t *testing.T) {
	w := paused(t)
	w.CountUnavailable()
	w.ok(w.SetReady("a/2", false))
	w.ok(w.Refresh("a", nil, map[string]string{"image": "former"}))
	assert.Empty(t, w.settle())
	w.ok(w.DeletePod("a/2"))
	assert.Equal(t, hooks{"a/2": recreated}, w.settle())
}

func TestVersionIsThatOfTheUnitWithTheLatest(t *testing.T) {
	w := started(t, 1)
	version := func() string { return w.Snapshot().Applications[0].Version }
	w.exec("a/0", "application-version-set 1")
	assert.Equal(t, "1", version())
	w.ok(w.Scale("a", 2))
	w.settle()
	assert.Empty(t, version())
	w.exec("a/1", "application-version-set 2")
	assert.Equal(t, "2", version())
}
