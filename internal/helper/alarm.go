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
	// startPause is how long the news of a node that does not serve yet can wait.
	startPause = 15 * time.Second
)

// LongestPause is the most time between two notices for a charm that waits. It
// leaves the hook time to act within two minutes.
const LongestPause = 100 * time.Second

// Pause returns the time from one of the watcher's looks to the next.
func Pause(watch node.Watch) time.Duration {
	if watch.Every > 0 {
		return eagerPoll
	}
	return idlePoll
}

// Sight is what the watcher compares from one look to the next.
type Sight struct {
	run     string
	up      bool
	failing bool

	answers bool
	elected bool
	secured bool
	health  string
	nodes   int
	// blocked says that the cluster refuses some writes.
	blocked bool
	// moving is the part of settling that ends by itself.
	settling, moving bool
}

// See returns what the launcher's records tell.
func See(run node.Run, failure node.Failure) Sight {
	return Sight{run: run.ID, up: run.Up, failing: failure.Run != "" && failure.Run == run.ID}
}

// Answered adds what the node tells.
func (s Sight) Answered(health api.Health, secured, blocked bool) Sight {
	s.answers, s.secured, s.blocked = true, secured, blocked
	s.elected, s.health, s.nodes = health.Elected, health.Status, health.Nodes
	s.moving = health.Moving() > 0
	s.settling = s.moving || health.Delayed > 0
	return s
}

func (s Sight) serves() bool { return s.elected && s.secured }

// starting reports whether the node has a step of its start ahead, or the shards
// that come with it.
func (s Sight) starting() bool {
	return !s.failing && (!s.serves() || s.health != api.Green && s.moving)
}

// Alarm remembers the last notice, and what has happened since.
type Alarm struct {
	seen Sight
	rang time.Time
	// changed is when the node began to look different from seen.
	changed time.Time
	// since is when the charm began to wait for awaited, or the node last changed.
	awaited string
	since   time.Time
}

// Check reports whether a notice is due, and returns the alarm to keep.
func (a Alarm) Check(watch node.Watch, seen Sight, now time.Time) (next Alarm, due bool) {
	if watch.Every == 0 || watch.Awaited != a.awaited || a.since.IsZero() {
		a.awaited, a.since = watch.Awaited, now
	}
	before, after := a.seen, seen
	before.moving, after.moving = false, false
	if watch.Every == 0 {
		// Shards move all the time. That is news only to a charm that waits.
		before.settling, after.settling = false, false
	}
	// A JVM that boots is no news, unless another ran before.
	news := before != after && (before.up || after.up || after.failing)
	if !news {
		a.changed = time.Time{}
	} else if a.changed.IsZero() {
		a.changed = now
	}
	// The steps of a start follow each other closely, and one hook does for all.
	if news && (before.serves() || !seen.starting() || now.Sub(a.changed) >= startPause) {
		return Alarm{seen: seen, rang: now, awaited: a.awaited, since: now}, true
	}
	due = watch.Every > 0 && !now.Before(a.nextLook(watch.Every)) ||
		watch.Outdated(seen.health, seen.nodes) && now.Sub(a.rang) >= outdatedPause ||
		a.rang.Before(watch.At) && !now.Before(watch.At)
	if due {
		a.seen, a.rang, a.changed = seen, now, time.Time{}
	}
	return a, due
}

// nextLook makes each pause as long as the wait has lasted, within limits.
func (a Alarm) nextLook(first time.Duration) time.Time {
	waited := max(0, a.rang.Sub(a.since))
	return a.since.Add(waited + min(max(first, waited), LongestPause))
}
