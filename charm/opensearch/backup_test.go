package opensearch

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

func TestIdlePassWithNoStoreAsksNothingForBackups(t *testing.T) {
	r := deployed(t, "3.5", 1)
	var calls []string
	r.Inject = func(call sim.Call) sim.Fault {
		if call.To == "api" {
			calls = append(calls, call.What)
		}
		return sim.None
	}
	r.Force(r.Leader(), model.Event{Kind: model.UpdateStatus})
	about := func(text string) []string {
		return slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return !strings.Contains(call, text) })
	}
	assert.Len(t, about("/_cluster/settings"), 1)
	assert.Empty(t, about("/_snapshot"))
}
