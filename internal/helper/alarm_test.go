package helper

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
)

func TestAlarm(t *testing.T) {
	rang := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	now := rang.Add(time.Minute)
	calm := Sight{run: "1", up: true, elected: true, secured: true}
	settling := Sight{run: "1", up: true, elected: true, secured: true, settling: true}
	for name, test := range map[string]struct {
		watch node.Watch
		seen  Sight
		due   bool
	}{
		"nothing new":                 {node.Watch{}, calm, false},
		"a new run":                   {node.Watch{}, Sight{run: "2", up: true}, true},
		"a new colour":                {node.Watch{}, Sight{run: "1", up: true, elected: true, secured: true, health: "red"}, true},
		"the pass saw another colour": {node.Watch{Health: "yellow"}, calm, true},
		"shards move, nobody waits":   {node.Watch{}, settling, false},
		"shards move, the charm does": {node.Watch{Every: time.Hour}, settling, true},
		"before the interval":         {node.Watch{Every: time.Hour}, calm, false},
		"after the interval":          {node.Watch{Every: time.Minute}, calm, true},
		"before the appointment":      {node.Watch{At: now.Add(time.Second)}, calm, false},
		"at the appointment":          {node.Watch{At: now}, calm, true},
		"an appointment already kept": {node.Watch{At: rang}, calm, false},
	} {
		next, due := Alarm{seen: calm, rang: rang, since: rang}.Check(test.watch, test.seen, now)
		assert.Equal(t, test.due, due, name)
		_, due = next.Check(test.watch, test.seen, now)
		assert.False(t, due, "%s rings once", name)
	}
	_, due := Alarm{}.Check(node.Watch{}, calm, now)
	assert.True(t, due, "a new watcher cannot know what the charm has missed")
}

// notices runs a new watcher for ten minutes, and returns the seconds at which it rang.
func notices(at func(second int) (node.Watch, Sight)) (seconds []int) {
	var alarm Alarm
	for second := range 600 {
		watch, seen := at(second)
		var due bool
		if alarm, due = alarm.Check(watch, seen, time.Unix(int64(second), 0)); due {
			seconds = append(seconds, second)
		}
	}
	return seconds
}

func TestThePausesOfAWaitGrowUntilSomethingChanges(t *testing.T) {
	for name, test := range map[string]struct {
		// From second 300 on.
		awaited string
		seen    Sight
		want    []int
	}{
		"nothing changes": {"a grant", Sight{}, []int{10, 20, 40, 80, 160, 260, 360, 460, 560}},
		"another wait":    {"a server", Sight{}, []int{10, 20, 40, 80, 160, 260, 310, 320, 340, 380, 460, 560}},
		"the node":        {"a grant", Sight{failing: true}, []int{10, 20, 40, 80, 160, 260, 300, 310, 320, 340, 380, 460, 560}},
	} {
		assert.Equal(t, test.want, notices(func(second int) (node.Watch, Sight) {
			if second < 300 {
				return node.Watch{Every: 10 * time.Second, Awaited: "a grant"}, Sight{}
			}
			return node.Watch{Every: 10 * time.Second, Awaited: test.awaited}, test.seen
		}), name)
	}
}

func TestTheStepsOfAStartMakeOneNotice(t *testing.T) {
	var (
		booting    = Sight{run: "1"}
		failed     = Sight{run: "1", failing: true}
		up         = Sight{run: "1", up: true}
		elected    = up.Answered(api.Health{Elected: true, Status: api.Red}, false, false)
		recovering = up.Answered(api.Health{Elected: true, Status: api.Yellow, Initializing: 1}, true, false)
		yellow     = up.Answered(api.Health{Elected: true, Status: api.Yellow, Delayed: 1}, true, false)
		green      = up.Answered(api.Health{Elected: true, Status: api.Green}, true, false)
	)
	for name, test := range map[string]struct {
		from map[int]Sight
		want []int
	}{
		"a slow boot is no news":           {map[int]Sight{1: booting}, nil},
		"a failure is told at once":        {map[int]Sight{1: booting, 60: failed}, []int{60}},
		"a start that goes well":           {map[int]Sight{1: booting, 60: up, 62: elected, 64: recovering, 66: green}, []int{66}},
		"a start that ends yellow":         {map[int]Sight{1: booting, 60: up, 64: yellow}, []int{64}},
		"a start that stalls is told late": {map[int]Sight{1: booting, 60: up, 70: elected}, []int{75}},
		"a crash is told at once":          {map[int]Sight{1: green, 60: {run: "2"}}, []int{1, 60}},
	} {
		var seen Sight
		assert.Equal(t, test.want, notices(func(second int) (node.Watch, Sight) {
			seen = cmp.Or(test.from[second], seen)
			return node.Watch{}, seen
		}), name)
	}
}
