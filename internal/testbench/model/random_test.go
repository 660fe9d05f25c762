package model_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
)

// stir applies random operations and faults, with hooks left running across
// them, and then lets the model come to rest.
func stir(t *testing.T, seed uint64) *world {
	w := newWorld(t, seed)
	dice := rand.New(rand.NewPCG(seed, 1))
	running := map[string]*model.Hook{}
	for step := range 400 {
		app := []string{"a", "b"}[dice.IntN(2)]
		unit := fmt.Sprintf("%s/%d", app, dice.IntN(3))
		operations := []func() error{
			func() error { return w.Deploy(app, w.charm, model.DeployOptions{Units: 2}) },
			func() error { return w.Scale(app, dice.IntN(4)) },
			func() error { _, err := w.Integrate("a:feed", "b"); return err },
			func() error { return w.SetConfig(app, map[string]string{"count": strconv.Itoa(step)}) },
			func() error { return w.Elect(unit) },
			func() error { return w.DeletePod(unit) },
			func() error { return w.PodGone(unit) },
			func() error { return w.RestartAgent(unit) },
			func() error { return w.PebbleReady(unit, "box") },
			func() error { return w.Refresh(app, w.charm, nil) },
			func() error { return w.Resolve(unit, dice.IntN(2) == 0) },
			func() error { return w.RemoveRelation("a", "b") },
			func() error { return w.RemoveApplication(app) },
		}
		// The later an operation is listed the rarer it is, and many are refused.
		_ = operations[min(dice.IntN(len(operations)), dice.IntN(len(operations)))]()
		w.now = w.now.Add(10 * time.Second)
		for range 12 {
			unit := fmt.Sprintf("%s/%d", []string{"a", "b"}[dice.IntN(2)], dice.IntN(3))
			switch h := running[unit]; {
			case h == nil:
				if running[unit], _ = w.Begin(unit); running[unit] != nil {
					scribble(running[unit], step)
				} else if p, err := w.Pod(unit); err == nil && p.Finished {
					w.ok(w.PodGone(unit))
				}
			case dice.IntN(20) == 0:
				h.Kill()
				delete(running, unit)
			default:
				_ = h.Finish(dice.IntN(20) / 19)
				delete(running, unit)
			}
		}
	}
	for _, p := range w.Pods() {
		if h := running[p.Unit]; h != nil {
			h.Kill()
		}
	}
	w.now = w.now.Add(time.Hour)
	w.settle()
	return w
}

// scribble writes to every bag, and reads every member's to fill the cache.
func scribble(h *model.Hook, step int) {
	for _, endpoint := range []string{"peers", "feed", "source"} {
		ids, _, _ := h.Tool("relation-ids", []string{endpoint}, nil)
		for id := range strings.FieldsSeq(string(ids)) {
			h.Tool("relation-set", []string{"-r", id, "step=" + strconv.Itoa(step)}, nil)
			members, _, _ := h.Tool("relation-list", []string{"-r", id}, nil)
			for member := range strings.FieldsSeq(string(members)) {
				h.Tool("relation-get", []string{"-r", id, "-", member}, nil)
			}
		}
	}
}

func TestAnyHistoryEndsWithEveryUnitUpToDate(t *testing.T) {
	for seed := range uint64(20) {
		w := stir(t, seed)
		for _, app := range w.Snapshot().Applications {
			require.False(t, app.Dying, "seed %d", seed)
			require.Len(t, app.Units, app.Scale, "seed %d", seed)
			require.Equal(t, app.Scale > 0, w.Leader(app.Name) != "", "seed %d", seed)
		}
		for _, p := range w.Pods() {
			require.True(t, p.Ready, "seed %d: %s", seed, p.Unit)
		}
		for _, r := range w.Snapshot().Relations {
			require.False(t, r.Dying, "seed %d", seed)
			for i, side := range r.Sides {
				for _, unit := range w.Units(side.App) {
					checkView(t, w, r, unit, r.Sides[len(r.Sides)-1-i].App)
				}
			}
		}
	}
}

func checkView(t *testing.T, w *world, r model.RelationInfo, unit, remoteApp string) {
	var members []string
	for _, member := range w.Units(remoteApp) {
		if member != unit {
			members = append(members, member)
			require.Equal(t, r.Bags[member]["step"], w.exec(unit, fmt.Sprintf("relation-get -r %d step %s", r.ID, member)))
		}
	}
	require.Equal(t, strings.Join(members, "\n"), w.exec(unit, fmt.Sprintf("relation-list -r %d", r.ID)))
}

func TestASeedGivesTheSameRun(t *testing.T) {
	first, second := stir(t, 7), stir(t, 7)
	assert.Equal(t, first.Log(0), second.Log(0))
}
