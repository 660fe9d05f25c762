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
	calm := sight{run: "1", up: true}
	settling := sight{run: "1", up: true, settling: true}
	for name, test := range map[string]struct {
		orders node.Watch
		seen   sight
		due    bool
	}{
		"nothing new":                 {node.Watch{}, calm, false},
		"a new run":                   {node.Watch{}, sight{run: "2", up: true}, true},
		"a new colour":                {node.Watch{}, sight{run: "1", up: true, health: "red"}, true},
		"the pass saw another colour": {node.Watch{Health: "yellow"}, calm, true},
		"shards move, nobody waits":   {node.Watch{}, settling, false},
		"shards move, the charm does": {node.Watch{Every: time.Hour}, settling, true},
		"before the interval":         {node.Watch{Every: time.Hour}, calm, false},
		"after the interval":          {node.Watch{Every: time.Minute}, calm, true},
		"before the appointment":      {node.Watch{At: now.Add(time.Second)}, calm, false},
		"at the appointment":          {node.Watch{At: now}, calm, true},
		"an appointment already kept": {node.Watch{At: rang}, calm, false},
	} {
		next, due := alarm{calm, rang}.check(test.orders, test.seen, now)
		assert.Equal(t, test.due, due, name)
		_, due = next.check(test.orders, test.seen, now)
		assert.False(t, due, "%s rings once", name)
	}
	_, due := alarm{}.check(node.Watch{}, sight{}, now)
	assert.True(t, due, "a new watcher cannot know what the charm has missed")
}
