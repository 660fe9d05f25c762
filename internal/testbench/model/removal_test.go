package model_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
)

func TestDestroyTakesThePeerRelationFirst(t *testing.T) {
	w := started(t, 2)
	w.Destroy()
	assert.ErrorContains(t, w.Deploy("b", w.charm, model.DeployOptions{}), "being destroyed")

	h := w.begin("a/0", "peers-relation-departed")
	assert.Equal(t, "a/0", h.Env()["JUJU_DEPARTING_UNIT"])
	assert.NotContains(t, w.tool(h, "goal-state"), "dying", "the units are marked later")
	w.now = w.now.Add(time.Minute)
	assert.Equal(t, 2, strings.Count(w.tool(h, "goal-state"), "dying"))
	w.ok(h.Finish(0))

	h = w.begin("a/0", "peers-relation-broken")
	assert.Equal(t, "peers:0", w.tool(h, "relation-ids peers"))
	w.ok(h.Finish(0))

	h = w.begin("a/0", "data-storage-detaching")
	assert.Empty(t, w.tool(h, "relation-ids peers"))
	w.ok(h.Finish(0))

	assert.Equal(t, hooks{
		"a/0": {"stop", "remove"},
		"a/1": {"peers-relation-departed a/0", "peers-relation-broken", "data-storage-detaching", "stop", "remove"},
	}, w.settle())
	assert.Empty(t, w.Snapshot().Applications)
}

func TestSeedDecidesWhatARemovedApplicationLosesFirst(t *testing.T) {
	var first []string
	for seed := range uint64(10) {
		w := newWorld(t, seed)
		w.deploy("a", 1)
		w.settle()
		w.ok(w.RemoveApplication("a"))
		first = append(first, w.settle()["a/0"][0])
	}
	slices.Sort(first)
	assert.Equal(t, []string{"data-storage-detaching", "peers-relation-broken"}, slices.Compact(first))
}

func TestJuju4(t *testing.T) {
	w := newWorld(t, 0)
	w.UseJuju4()
	w.deploy("a", 2)
	w.settle()
	uri, err := w.AddSecret("keys", map[string]string{"key": "v"})
	w.ok(err)
	w.execRefused("a/0", "secret-get "+uri, `"a/0" is not allowed to read this secret`)

	storage := w.Pods()[1].Volumes[0].ID
	w.ok(w.Scale("a", 1))
	w.settle()
	h := w.open("a/0")
	assert.Equal(t, model.Version4, h.Env()["JUJU_VERSION"])
	w.tool(h, "goal-state")
	w.tool(h, "goal-state")
	w.refused(h, "goal-state", 1, `unit "a/1" not found`)
	w.now = w.now.Add(time.Minute)
	for range 3 {
		w.tool(h, "goal-state")
	}
	w.ok(h.Finish(0))

	w.ok(w.Scale("a", 2))
	assert.NotEqual(t, storage, w.Pods()[1].Volumes[0].ID)
}
