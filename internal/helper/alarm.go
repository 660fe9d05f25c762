package helper

import (
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
)

const (
	idlePoll  = 2 * time.Second
	eagerPoll = 400 * time.Millisecond
	// outdatedPause limits the notices while a node and its manager disagree.
	outdatedPause = 5 * time.Second
)

// Pause returns the time from one of the watcher's looks to the next.
func Pause(orders node.Watch) time.Duration {
	if orders.Every > 0 {
		return eagerPoll
	}
	return idlePoll
}

// Sight is what the watcher compares from one look to the next.
type Sight struct {
	run     string
	up      bool
	failing bool

	answers  bool
	elected  bool
	secured  bool
	health   string
	nodes    int
	settling bool
}

// See returns what the launcher's records tell.
func See(run node.Run, failure node.Failure) Sight {
	return Sight{run: run.ID, up: run.Up, failing: failure.Run != "" && failure.Run == run.ID}
}

// Answered adds what the node tells.
func (s Sight) Answered(health api.Health, secured bool) Sight {
	s.answers, s.secured = true, secured
	s.elected, s.health, s.nodes = health.Elected, health.Status, health.Nodes
	s.settling = health.Moving() > 0 || health.Delayed > 0
	return s
}

// Alarm remembers the last notice.
type Alarm struct {
	seen Sight
	rang time.Time
}

// Check reports whether a notice is due, and returns the alarm to keep once that
// has been posted.
func (a Alarm) Check(orders node.Watch, seen Sight, now time.Time) (next Alarm, due bool) {
	before, after := a.seen, seen
	if orders.Every == 0 {
		// Shards move all the time. That is news only to a charm that waits.
		before.settling, after.settling = false, false
	}
	due = a.rang.IsZero() || before != after ||
		orders.Every > 0 && now.Sub(a.rang) >= orders.Every ||
		orders.Outdated(seen.health, seen.nodes) && now.Sub(a.rang) >= outdatedPause ||
		a.rang.Before(orders.At) && !now.Before(orders.At)
	return Alarm{seen, now}, due
}
