package helper

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/node"
)

func TestAlarm(t *testing.T) {
	rang := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	now := rang.Add(time.Minute)
	calm := Sight{run: "1", up: true}
	settling := Sight{run: "1", up: true, settling: true}
	for name, test := range map[string]struct {
		orders node.Watch
		seen   Sight
		due    bool
	}{
		"nothing new":                 {node.Watch{}, calm, false},
		"a new run":                   {node.Watch{}, Sight{run: "2", up: true}, true},
		"a new colour":                {node.Watch{}, Sight{run: "1", up: true, health: "red"}, true},
		"the pass saw another colour": {node.Watch{Health: "yellow"}, calm, true},
		"shards move, nobody waits":   {node.Watch{}, settling, false},
		"shards move, the charm does": {node.Watch{Every: time.Hour}, settling, true},
		"before the interval":         {node.Watch{Every: time.Hour}, calm, false},
		"after the interval":          {node.Watch{Every: time.Minute}, calm, true},
		"before the appointment":      {node.Watch{At: now.Add(time.Second)}, calm, false},
		"at the appointment":          {node.Watch{At: now}, calm, true},
		"an appointment already kept": {node.Watch{At: rang}, calm, false},
	} {
		next, due := Alarm{calm, rang}.Check(test.orders, test.seen, now)
		assert.Equal(t, test.due, due, name)
		_, due = next.Check(test.orders, test.seen, now)
		assert.False(t, due, "%s rings once", name)
	}
	_, due := Alarm{}.Check(node.Watch{}, Sight{}, now)
	assert.True(t, due, "a new watcher cannot know what the charm has missed")
}
