package cluster

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
)

// shardOf takes a word for each copy, the primary first: "a" is started on node a,
// "a>b" moves from a to b, "+a" is being built on a, and "-" is unassigned.
func shardOf(index string, number int, words string) []api.Copy {
	var copies []api.Copy
	for i, word := range strings.Fields(words) {
		shard := api.Copy{Index: index, Shard: number, Primary: i == 0, State: api.Started, Node: "id-" + word}
		if from, to, moves := strings.Cut(word, ">"); moves {
			shard.State, shard.Node, shard.Target = api.Relocating, "id-"+from, "id-"+to
		} else if on, builds := strings.CutPrefix(word, "+"); builds {
			shard.State, shard.Node = api.Initializing, "id-"+on
		} else if word == "-" {
			shard.State, shard.Node = api.Unassigned, ""
		}
		copies = append(copies, shard)
	}
	return copies
}

// Nodes a and b stay, while c and d leave. It is d that asks.
func TestDrainRules(t *testing.T) {
	books := func(words string) []api.Copy { return shardOf("books", 0, words) }
	searched := func(words string) []api.Copy {
		copies := books(words)
		copies[len(copies)-1].SearchOnly = true
		return copies
	}
	for claim, c := range map[string]struct {
		copies    []api.Copy
		down      string
		suspended string

		done, doubt bool
		sole        []string
		wait        string
	}{
		"a node with no shards may stop":                       {copies: books("a b"), done: true},
		"a node with the only copy stays":                      {copies: books("d"), sole: []string{"books"}},
		"an unassigned replica is no second copy":              {copies: books("d -"), sole: []string{"books"}},
		"a replica that is being built is no second copy":      {copies: books("d +a"), sole: []string{"books"}},
		"a copy on another leaving node is no second copy":     {copies: books("d c"), sole: []string{"books"}},
		"a copy bound for a leaving node is no second copy":    {copies: books("d a>c"), sole: []string{"books"}},
		"a copy that is moving off the node still keeps it":    {copies: books("d>a"), sole: []string{"books"}},
		"the only copy keeps the node that it is moving to":    {copies: books("a>d"), sole: []string{"books"}},
		"another shard of the index is no second copy":         {copies: append(books("d"), shardOf("books", 1, "a")...), sole: []string{"books"}},
		"the same shard of another index is no second copy":    {copies: append(books("d"), shardOf("films", 0, "a")...), sole: []string{"books"}},
		"a search replica is no second copy":                   {copies: searched("d a"), sole: []string{"books"}},
		"a search replica may go while the primary stays":      {copies: searched("a d"), done: true},
		"an index is named once":                               {copies: append(books("d"), shardOf("books", 1, "d")...), sole: []string{"books"}},
		"a spare copy with nowhere to go does not keep a node": {copies: books("d a b"), done: true},
		"a spare copy may be waiting its turn while any moves": {copies: append(books("d a"), shardOf("films", 0, "c>b")...), wait: "replicas are moving"},
		"a copy that moves between staying nodes is safe":      {copies: books("d a>b"), wait: "replicas are moving"},
		"moves elsewhere do not keep an empty node":            {copies: books("c>a"), done: true},
		"a node that is down is not taken for empty":           {copies: books("a"), down: "d", wait: "d is not in the cluster"},
		"nor is one that is suspended":                         {copies: books("a"), suspended: "d", wait: "d is suspended"},
		"no node leaves while a staying one is down":           {copies: books("a"), down: "b", wait: "b is not in the cluster"},
		"no node leaves while a staying one is suspended":      {copies: books("a"), suspended: "b", wait: "b is suspended"},
		"another leaving node that is down holds up nobody":    {copies: books("a"), down: "c", done: true},
		"a lost primary casts doubt on an empty node's volume": {copies: books("- -"), done: true, doubt: true},
	} {
		t.Run(claim, func(t *testing.T) {
			up := slices.DeleteFunc([]string{"a", "b", "c", "d"}, func(name string) bool { return name == c.down })
			drain := JudgeDrain("d", Roster{
				Members: membersOf(up...), Staying: []string{"a", "b"}, Leaving: []string{"c", "d"}, Suspended: strings.Fields(c.suspended),
			}, c.copies)
			assert.Equal(t, c.done, drain.Done())
			assert.Equal(t, c.doubt, drain.Doubt)
			assert.Equal(t, c.sole, drain.Indices())
			assert.Equal(t, c.wait == "", drain.Wait == "", drain.Wait)
			assert.Contains(t, drain.Wait, c.wait)
		})
	}
}

func TestADepartureExcludesEveryLeavingNodeOnce(t *testing.T) {
	cluster := clusterWith("")
	record := Departure{Drained: true, At: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}
	cluster.take(Depart(cluster.settings, "d", record, []string{"c", "d"}))

	assert.Equal(t, ExclusionKey+"=c,d", cluster.shown())
	assert.True(t, Draining(cluster.settings))
	departures, err := Departures(cluster.settings)
	require.NoError(t, err)
	assert.Equal(t, map[string]Departure{"d": record}, departures)
	assert.True(t, Depart(cluster.settings, "d", record, []string{"c", "d"}).Empty())
}

func TestTheRecordOfADeparture(t *testing.T) {
	for claim, c := range map[string]struct{ drained, back, red, kept bool }{
		"stays as the proof that a drained volume is spare":   {drained: true, kept: true},
		"goes when the drained node comes back":               {drained: true, back: true},
		"of an undrained node stays while the cluster is red": {red: true, kept: true},
		"of an undrained node goes if no shard was lost":      {},
		"of an undrained node goes when it comes back":        {red: true, back: true},
	} {
		t.Run(claim, func(t *testing.T) {
			cluster, staying := clusterWith(""), []string{"a"}
			cluster.take(Depart(cluster.settings, "d", Departure{Drained: c.drained}, []string{"d"}))
			if c.back {
				staying = append(staying, "d")
			}
			update, err := AfterDepartures(cluster.settings, staying, c.red)
			require.NoError(t, err)
			cluster.take(update)

			departures, err := Departures(cluster.settings)
			require.NoError(t, err)
			_, kept := departures["d"]
			assert.Equal(t, c.kept, kept)
			assert.False(t, Draining(cluster.settings))
		})
	}
}
