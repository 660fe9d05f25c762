package cluster

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/api"
)

// rolloutOf takes a word for each pod, from ordinal 0 up.
func rolloutOf(partition int, pods string) Rollout {
	kinds := map[string]Pod{
		"old":      {Up: true, Joined: true, Release: "a"},
		"broken":   {Release: "a"},
		"refused":  {Refused: true, Release: "c"},
		"going":    {Going: true, Up: true, Joined: true, Release: "a"},
		"booting":  {Current: true, Release: "b"},
		"alone":    {Current: true, Up: true, Release: "b"},
		"new":      {Current: true, Up: true, Joined: true, Release: "b"},
		"same":     {Current: true, Up: true, Joined: true, Release: "a"},
		"unheard":  {Current: true, Joined: true},
		"electing": {Up: true, Release: "a"},
		// The pod was re-created from the old template, and its last report stands.
		"silent":    {Up: true, Release: "a"},
		"suspended": {Suspended: true, Release: "a"},
		"resumed":   {Current: true, Up: true, Joined: true, Release: "b", Approved: 2},
	}
	r := Rollout{Revision: "b", Partition: partition}
	for ordinal, word := range slices.Backward(strings.Fields(pods)) {
		pod := kinds[word]
		pod.Ready = pod.Up && word != "silent"
		pod.Ordinal, r.Elected = ordinal, r.Elected || pod.Joined
		r.Pods = append(r.Pods, pod)
	}
	return r
}

func TestAwaited(t *testing.T) {
	const none = -1
	for name, c := range map[string]struct {
		rollout Rollout
		want    int
	}{
		"a pod that Kubernetes has yet to delete":  {rolloutOf(2, "old old old"), 2},
		"a node that is starting":                  {rolloutOf(1, "old booting new"), 1},
		"a pod that has not reported":              {rolloutOf(2, "old old unheard"), 2},
		"a held pod that somebody deleted":         {rolloutOf(2, "old going new"), 1},
		"a node with no cluster in an election":    {rolloutOf(2, "electing electing alone"), 2},
		"not one whose cluster needs the next":     {rolloutOf(2, "broken broken alone"), none},
		"the one without which there is no quorum": {rolloutOf(0, "booting alone"), 0},
		"nobody once it is back":                   {rolloutOf(2, "old old new"), none},
	} {
		pod, away := c.rollout.Awaited()
		if !away {
			pod.Ordinal = none
		}
		assert.Equal(t, c.want, pod.Ordinal, name)
	}
}

func TestBrake(t *testing.T) {
	assert.Equal(t, 2, rolloutOf(0, "old old going").Brake(2), "an unplanned refresh")
	assert.Equal(t, 0, rolloutOf(0, "new new going").Brake(2), "a re-created pod")
	assert.Equal(t, 1, rolloutOf(1, "old going booting").Brake(2), "a pod that is going already")
	assert.Equal(t, 2, rolloutOf(2, "old going new").Brake(1), "never lower")
}

func TestPauses(t *testing.T) {
	for name, c := range map[string]struct {
		upgrade Upgrade
		pods    string
		want    bool
	}{
		"after a new release":           {Upgrade{}, "old old new", true},
		"after any planned refresh":     {Upgrade{Planned: true}, "old old same", true},
		"once the new pod is removed":   {Upgrade{Begun: true}, "old old", true},
		"not for new pods alone":        {Upgrade{}, "old old same", false},
		"not once resumed":              {Upgrade{Planned: true, Resumed: true}, "old old new", false},
		"not before the first":          {Upgrade{Planned: true}, "old old", false},
		"not before a refused pod goes": {Upgrade{}, "old refused new", false},
	} {
		assert.Equal(t, c.want, c.upgrade.Pauses(rolloutOf(2, c.pods), PauseFirst), name)
	}
}

func TestPausesFollowsTheOption(t *testing.T) {
	for pods, want := range map[string][3]bool{
		"old old new":     {false, true, true},
		"old old resumed": {false, false, false},
		"old new resumed": {false, false, true},
		"new new resumed": {false, false, false},
	} {
		for i, pause := range []Pause{PauseNone, PauseFirst, PauseAll} {
			assert.Equal(t, want[i], Upgrade{}.Pauses(rolloutOf(2, pods), pause), "%s: %s", pause, pods)
		}
	}
	assert.True(t, Upgrade{Resumed: true}.Pauses(rolloutOf(1, "old new new"), PauseAll))
}

func TestParsePause(t *testing.T) {
	pause, err := ParsePause(" none\n")
	assert.Equal(t, PauseNone, pause)
	assert.NoError(t, err)
	for _, text := range []string{"", "First", "never"} {
		pause, err := ParsePause(text)
		assert.Equal(t, PauseAll, pause)
		assert.ErrorContains(t, err, `use first, none or all, not "`+text+`"`)
	}
}

func TestNext(t *testing.T) {
	for pods, want := range map[string]int{
		"old old new":           1,
		"silent old new":        0,
		"suspended old new":     1,
		"silent electing alone": 0,
		"silent silent alone":   1,
	} {
		pod, _ := rolloutOf(2, pods).Next()
		assert.Equal(t, want, pod.Ordinal, pods)
	}
}

func TestOverdue(t *testing.T) {
	for name, c := range map[string]struct {
		rollout Rollout
		want    bool
	}{
		"a refused image after a refresh back":   {rolloutOf(2, "old old refused"), true},
		"a pod that another holds up":            {rolloutOf(1, "silent old new"), true},
		"not while every pod is ready":           {rolloutOf(2, "old old old"), false},
		"not below the partition":                {rolloutOf(2, "old silent new"), false},
		"not before the last new pod is ready":   {rolloutOf(0, "old old booting"), false},
		"not one that is going":                  {rolloutOf(0, "silent old going"), false},
		"not while pods go only when told to go": {rolloutOf(-1, "silent old new"), false},
	} {
		_, overdue := c.rollout.Overdue()
		assert.Equal(t, c.want, overdue, name)
	}
}

func TestRestingPartition(t *testing.T) {
	r := rolloutOf(0, "new new new")
	assert.Equal(t, 0, Upgrade{}.RestingPartition(r))
	assert.Equal(t, 2, Upgrade{Prepared: "b"}.RestingPartition(r))
	assert.Equal(t, 3, Upgrade{Prepared: "b", Refused: true}.RestingPartition(r))
}

func TestFollow(t *testing.T) {
	begun, over := rolloutOf(2, "old old going"), rolloutOf(0, "new new new")
	assert.Equal(t, Upgrade{Revision: "b", Planned: true}, Upgrade{Prepared: "a"}.Follow(begun))
	assert.Equal(t, Upgrade{Revision: "b"}, Upgrade{Revision: "a", Planned: true, Resumed: true}.Follow(begun), "a second refresh needs its own approval")
	assert.Equal(t, Upgrade{Prepared: "b"}, Upgrade{Prepared: "b"}.Follow(over), "a check holds until the refresh")
	assert.Equal(t, Upgrade{}, Upgrade{Prepared: "a"}.Follow(over), "and no longer")
}

func TestUpgradeBlocker(t *testing.T) {
	members := api.Members{Nodes: map[string]string{"a": "db-0", "b": "db-1"}}
	primary := api.Copy{Index: "logs", Primary: true, State: api.Started, Node: "a"}
	replica := func(state, node string) api.Copy { return api.Copy{Index: "logs", State: state, Node: node} }
	const only = "other-copy-started: db-0 has the only started copy of a shard of logs"

	assert.Equal(t, only, UpgradeBlocker([]api.Copy{primary, replica(api.Unassigned, "")}, members, 2, "db-0"))
	assert.Equal(t, only, UpgradeBlocker([]api.Copy{primary, replica(api.Initializing, "b")}, members, 2, "db-0"))
	assert.Empty(t, UpgradeBlocker([]api.Copy{primary, replica(api.Started, "b")}, members, 2, "db-0"))
	assert.Empty(t, UpgradeBlocker([]api.Copy{primary, replica(api.Unassigned, "")}, members, 2, "db-1"), "another node's shard")
	searcher := api.Copy{Index: "logs", State: api.Started, Node: "b", SearchOnly: true}
	assert.Equal(t, only, UpgradeBlocker([]api.Copy{primary, replica(api.Unassigned, ""), searcher}, members, 2, "db-0"), "a search replica takes no writes")
	assert.Empty(t, UpgradeBlocker([]api.Copy{primary, searcher}, members, 2, "db-0"), "only a search replica was asked for")
	assert.Empty(t, UpgradeBlocker([]api.Copy{primary}, members, 2, "db-0"), "no replica was asked for")
	assert.Empty(t, UpgradeBlocker([]api.Copy{primary, replica(api.Unassigned, "")}, members, 1, "db-0"), "no other data node")
}
