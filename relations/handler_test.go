package relations_test

import (
	"context"
	"errors"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// feedWorld gives applications of two units, whose hooks are still owed.
func feedWorld(t *testing.T, apps ...string) *world.World {
	w := world.New(t)
	for _, app := range apps {
		w.Add(app, fstest.MapFS{"metadata.yaml": {Data: []byte(
			`{name: demo, summary: s, description: d, peers: {peers: p}, provides: {feed: i}, requires: {source: i}}`,
		)}}, 2)
	}
	return w
}

func TestRequirerAsksAndTakesTheFirstCompleteAnswer(t *testing.T) {
	w := feedWorld(t, "a", "old", "new")
	ids := map[string]int{"old": w.Relate("a:source", "old"), "new": w.Relate("a:source", "new")}
	w.Idle()
	request := relations.Request{Send: juju.Bag{"want": "x"}, Need: []string{"host", "port"}}
	requirer := func(c *juju.Client) *relations.Requirer { return relations.NewRequirer(c, "source", request, nil) }
	publish := func(c *juju.Client) { require.NoError(t, requirer(c).Publish()) }

	w.Do("a/1", publish)
	assert.Zero(t, w.Writes(), "only the leader asks")
	w.Do("a/0", publish)
	assert.EqualValues(t, request.Send, w.Bag(ids["old"], "a"))
	assert.EqualValues(t, request.Send, w.Bag(ids["new"], "a"))
	for _, call := range w.Do("a/0", publish) {
		assert.NotEqual(t, "relation-set", call[0])
	}

	for _, step := range []struct {
		app          string
		answer, want juju.Bag
	}{
		{"old", juju.Bag{"host": "old"}, nil},
		{"new", juju.Bag{"host": "new", "port": "2"}, juju.Bag{"host": "new", "port": "2"}},
		{"old", juju.Bag{"port": "1"}, juju.Bag{"host": "old", "port": "1"}},
	} {
		w.Do(step.app+"/0", func(c *juju.Client) {
			require.NoError(t, relations.NewProvider(c, "feed", nil).Answer(juju.Relation{Endpoint: "feed", ID: ids[step.app]}, step.answer))
		})
		w.Do("a/1", func(c *juju.Client) {
			assert.Equal(t, step.want != nil, world.Must(requirer(c).Ready()))
			assert.Equal(t, step.want, world.Must(requirer(c).Context()))
		})
	}
}

func TestProviderCallsBackWithTheRequest(t *testing.T) {
	w := feedWorld(t, "a", "b")
	relation := juju.Relation{Endpoint: "feed", ID: w.Relate("a:feed", "b")}
	w.Idle()
	var last relations.Requested
	var all any
	settle := func() {
		require.NoError(t, w.Settle(func(hook *model.Hook) int {
			if c := w.Client(hook); c.Unit == "a/0" && c.Event.Relation == relation {
				provider := relations.NewProvider(c, "feed", func(_ context.Context, request relations.Requested) error {
					last = request
					return nil
				})
				require.NoError(t, provider.Handle(t.Context(), c.Event))
				all = world.Must(provider.Context())
			}
			return 0
		}))
	}
	w.Do("b/0", func(c *juju.Client) {
		require.NoError(t, relations.NewRequirer(c, "source", relations.Request{Send: juju.Bag{"want": "x"}}, nil).Publish())
	})
	settle()
	assert.Equal(t, relations.Requested{Relation: relation, Bag: juju.Bag{"want": "x"}}, last)
	assert.Equal(t, []relations.Requested{last}, all)

	require.NoError(t, w.RemoveRelation("a:feed", "b"))
	settle()
	assert.Equal(t, relations.Requested{Relation: relation}, last)
	assert.Empty(t, all)
}

func TestOnlyARelationThatIsGoneReadsAsEmpty(t *testing.T) {
	for message, gone := range map[string]bool{"permission denied": true, "relation not found": true, "connection is shut down": false} {
		c := juju.NewClient(juju.Hook{}, world.Runner(func(tool string, _ []string, _ []byte) (juju.Output, error) {
			if tool == "relation-list" {
				return juju.Output{Stdout: []byte(`"b"`)}, nil
			}
			return juju.Output{Code: 1, Stderr: []byte("ERROR " + message)}, nil
		}))
		bag, err := relations.RemoteBag(c, juju.Relation{})
		assert.Empty(t, bag)
		assert.Equal(t, gone, err == nil, message)
		assert.Equal(t, gone, relations.NewProvider(c, "feed", nil).Answer(juju.Relation{}, juju.Bag{"a": "b"}) == nil, message)
	}
}

func TestPeersShareDataOnceTheRelationExists(t *testing.T) {
	w := feedWorld(t, "a")
	calledBack := errors.New("called back")
	peers := func(c *juju.Client) *relations.Peers {
		return relations.NewPeers(c, "peers", func(context.Context) error { return calledBack })
	}
	w.Step(func(install *model.Hook) int {
		p := peers(w.Client(install))
		assert.False(t, world.Must(p.Ready()))
		assert.Equal(t, juju.Waiting(`waiting for Juju to create the "peers" relation`), p.SetUnitData(juju.Bag{"a": "b"}))
		return 0
	})
	w.Idle()
	w.Do("a/1", func(c *juju.Client) {
		assert.False(t, world.Must(peers(c).LeaderReady()))
		assert.ErrorIs(t, peers(c).SetLeaderReady(), juju.ErrNotLeader)
	})
	lead := func(c *juju.Client) {
		p := peers(c)
		require.NoError(t, errors.Join(p.SetLeaderData(juju.Bag{"name": "x"}), p.SetLeaderReady(), p.SetUnitData(juju.Bag{"zone": "z"})))
	}
	w.Do("a/0", lead)
	for _, call := range w.Do("a/0", lead) {
		assert.NotEqual(t, "relation-set", call[0])
	}
	w.Idle()
	w.Do("a/1", func(c *juju.Client) {
		p := peers(c)
		assert.True(t, world.Must(p.LeaderReady()))
		assert.Equal(t, juju.Bag{"name": "x", "leader_ready": "true"}, world.Must(p.Context()))
		data := world.Must(p.UnitData())
		assert.Len(t, data, 2)
		assert.Equal(t, "z", data["a/0"]["zone"])
		assert.Equal(t, calledBack, p.Handle(t.Context(), c.Event))
	})
}
