package juju_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/juju"
)

func TestOnlyUpdateStatusTrustsTheNoteOfUnrelatedEndpoints(t *testing.T) {
	w := related(t)
	meta := world.Must(juju.ReadMetadata(charmDir))
	asked := func(kind model.Kind) (endpoints []string) {
		hook := world.Must(w.Force("a/0", model.Event{Kind: kind}))
		c := w.Client(hook)
		require.NoError(t, c.SurveyRelations(meta))
		assert.Equal(t, []juju.Relation{feed}, world.Must(c.Relations("feed")))
		assert.Empty(t, world.Must(c.Relations("source")))
		require.NoError(t, hook.Finish(0))
		for _, call := range hook.Calls() {
			if call[0] == "relation-ids" {
				endpoints = append(endpoints, call[1])
			}
		}
		return endpoints
	}
	assert.Equal(t, []string{"feed", "source"}, asked(model.UpdateStatus), "with no note")
	assert.Equal(t, []string{"feed", "source"}, asked(model.ConfigChanged))
	assert.Equal(t, []string{"feed"}, asked(model.UpdateStatus))
	assert.Equal(t, []string{"feed", "source"}, asked(model.ConfigChanged))
}
