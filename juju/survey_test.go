package juju_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/juju"
)

func TestASurveyAsksAboutEachEndpointOnceAndTrustsNoNote(t *testing.T) {
	w := related(t)
	w.Do("a/0", func(c *juju.Client) { require.NoError(t, c.SetState("unrelated-endpoints-v1", "feed source")) })
	hook := world.Must(w.Force("a/0", model.Event{Kind: model.UpdateStatus}))
	c := w.Client(hook)
	require.NoError(t, c.SurveyRelations(world.Must(juju.ReadMetadata(charmDir))))
	surveyed := len(hook.Calls())
	assert.Equal(t, 2, surveyed)
	assert.Equal(t, []juju.Relation{feed}, world.Must(c.Relations("feed")))
	assert.Empty(t, world.Must(c.Relations("source")))
	assert.Len(t, hook.Calls(), surveyed)
}
