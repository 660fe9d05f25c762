package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/api"
)

// membersOf gives each node the id "id-<name>". The first is the manager.
func membersOf(names ...string) api.Members {
	members := api.Members{Manager: names[0], Nodes: map[string]string{}}
	for _, name := range names {
		members.Nodes["id-"+name] = name
	}
	return members
}

func TestRestartRules(t *testing.T) {
	refusing := map[string]bool{}
	for claim, c := range map[string]struct {
		change func(*State)
		// rule refuses, with a reason that mentions cause. With no rule, a node may restart.
		rule, cause string
	}{
		"a whole and healthy cluster lets a node restart": {change: func(*State) {}},
		"no node restarts without an elected manager": {
			func(s *State) { s.Members.Manager = "" }, "manager-elected", "no elected manager",
		},
		"no node restarts while another is down": {
			func(s *State) { s.Members = membersOf("a", "b") }, "all-nodes-present", "c is not in the cluster",
		},
		"a stranger does not make up for a node that is down": {
			func(s *State) { s.Members = membersOf("a", "b", "x") }, "all-nodes-present", "c is not in the cluster",
		},
		"a suspended node counts as down before it has stopped": {
			func(s *State) { s.Suspended = []string{"b"} }, "all-nodes-present", "b is suspended",
		},
		"no node restarts during a scale-down": {
			func(s *State) { s.Staying, s.Leaving = []string{"a", "b"}, []string{"c"} }, "no-node-leaving", "losing c",
		},
		"no node restarts while an index lacks a primary": {
			func(s *State) { s.Red = []string{"books"} }, "primaries-assigned", "books",
		},
		"a red cluster with no data node may restart to gain one": {
			change: func(s *State) { s.Red, s.Health.DataNodes = []string{"books"}, 0 },
		},
		"no node restarts while the operator has allocation turned down": {
			func(s *State) { s.Allocation = "none" }, "allocation-enabled", `"none"`,
		},
		"allocation of all restricts nothing, in any case": {change: func(s *State) { s.Allocation = "ALL" }},
		"a single data node has no replicas to recover": {
			change: func(s *State) { s.Allocation, s.Health.DataNodes = "primaries", 1 },
		},
		"no node restarts while a backup is being made": {
			func(s *State) { s.Snapshots = []string{"nightly"} }, "no-backup-running", "nightly",
		},
		"no node restarts while a copy recovers": {
			func(s *State) { s.Health.Initializing = 1 }, "shards-recovered", "1 shard",
		},
		"no node restarts while copies move": {
			func(s *State) { s.Health.Relocating = 2 }, "shards-recovered", "2 shard",
		},
		"no node restarts while a replica is about to be placed": {
			func(s *State) { s.Health.Unassigned, s.Placeable = 3, 1 }, "shards-recovered", "1 shard",
		},
		"replicas with nowhere to go hold up no restart": {
			change: func(s *State) { s.Health.Status, s.Health.Unassigned = api.Yellow, 3 },
		},
		"the node that is down is named before the index that lacks it": {
			func(s *State) { s.Members, s.Red = membersOf("a", "b"), []string{"books"} }, "all-nodes-present", "c is not",
		},
		"a long list of indices is cut short": {
			func(s *State) { s.Red = strings.Fields("i j k l m n") }, "primaries-assigned", "2 more",
		},
	} {
		refusing[c.rule] = true
		t.Run(claim, func(t *testing.T) {
			state := State{
				Roster: Roster{Members: membersOf("a", "b", "c"), Staying: []string{"a", "b", "c"}},
				Health: api.Health{Status: api.Green, DataNodes: 3},
			}
			c.change(&state)
			rule, reason, _ := strings.Cut(RestartBlocker(state), ": ")
			assert.Equal(t, c.rule, rule)
			assert.Contains(t, reason, c.cause)
		})
	}
	for _, rule := range RestartRules() {
		assert.True(t, refusing[rule.Name], "no case is refused by %s", rule.Name)
	}
}

func TestOrderOfRestarts(t *testing.T) {
	for claim, c := range map[string]struct{ asking, manager, next string }{
		"the highest ordinal goes first":           {"a b c", "a", "c"},
		"the manager lets a lower ordinal go":      {"a b c", "c", "b"},
		"the manager goes when no other node asks": {"b", "b", "b"},
		"a node goes though there is no manager":   {"a b", "", "b"},
		"a manager that does not ask stays":        {"", "a", ""},
	} {
		t.Run(claim, func(t *testing.T) {
			assert.Equal(t, c.next, NextToRestart(strings.Fields(c.asking), c.manager))
		})
	}
}

func TestRedIndices(t *testing.T) {
	lost := func(index string, shard int) api.Copy {
		return api.Copy{Index: index, Shard: shard, Primary: true, State: api.Unassigned}
	}
	for claim, c := range map[string]struct {
		copies []api.Copy
		red    []string
	}{
		"an index is named once, however many primaries it lacks": {[]api.Copy{lost("i", 0), lost("i", 1), lost("j", 0)}, []string{"i", "j"}},
		"a missing replica does not make it red":                  {[]api.Copy{{Index: "i", State: api.Unassigned}}, nil},
		"nor does a primary that is starting":                     {[]api.Copy{{Index: "i", Primary: true, State: api.Initializing}}, nil},
	} {
		t.Run(claim, func(t *testing.T) { assert.Equal(t, c.red, RedIndices(c.copies)) })
	}
}

func TestAnIndexThatNeverHadAPrimaryIsNotRed(t *testing.T) {
	never := api.Copy{Index: "new", Primary: true, State: api.Unassigned}
	never.Source.Type = "EMPTY_STORE"
	assert.Empty(t, RedIndices([]api.Copy{never}))
}
