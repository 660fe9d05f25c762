package backup

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"opensearch-charm/juju"
)

// options are the charm options that belong to backups.
type options struct {
	Schedule  string `json:"backup_schedule"`
	Retention string `json:"backup_retention"`
}

// parseSchedule returns nil for an empty text. Times are in UTC.
func parseSchedule(text string, now time.Time) (cron.Schedule, error) {
	if text == "" {
		return nil, nil
	}
	var schedule cron.Schedule
	// The parser reads zones from files that the charm's image may lack, and
	// panics on a zone with nothing after it.
	err := errors.New("time zones are not supported")
	if !strings.Contains(text, "TZ=") {
		schedule, err = cron.ParseStandard(text)
	}
	if err == nil && schedule.Next(now.UTC()).IsZero() {
		err = errors.New("that day never comes")
	}
	// The parser turns any shorter interval, even a negative one, into a second.
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok && every.Delay <= time.Second {
		err = errors.New("the interval must be over a second")
	}
	if err != nil {
		return nil, juju.Blocked(`backup_schedule %.60q is wrong: give a cron expression in UTC, such as "0 3 * * *": %.100v`, text, err).UntilEvent()
	}
	return schedule, nil
}

// dueSlot returns the last time of the schedule that is after since and not
// after now, or zero. Slots that were missed thus collapse into one.
func dueSlot(schedule cron.Schedule, since, now time.Time) time.Time {
	var slot time.Time
	for next := schedule.Next(since.UTC()); !next.IsZero() && !next.After(now); next = schedule.Next(next) {
		slot = next
	}
	return slot
}

// retention is a count or an age. The zero value keeps everything.
type retention struct {
	count int
	age   time.Duration
}

var retentionSyntax = regexp.MustCompile(`^([1-9][0-9]{0,3})([hdw]?)$`)

func parseRetention(text string) (retention, error) {
	if text == "" {
		return retention{}, nil
	}
	match := retentionSyntax.FindStringSubmatch(text)
	if match == nil {
		return retention{}, juju.Blocked(`backup_retention %.60q is wrong: give a count from 1 to 9999, or an age such as "36h", "30d" or "8w"`, text).UntilEvent()
	}
	number, _ := strconv.Atoi(match[1])
	if match[2] == "" {
		return retention{count: number}, nil
	}
	hours := map[string]int{"h": 1, "d": 24, "w": 7 * 24}[match[2]]
	return retention{age: time.Duration(number*hours) * time.Hour}, nil
}

// expired names the scheduled backups that may go. It never names the newest
// good one, nor anything after it. Only good backups count.
func (r retention) expired(snapshots []snapshot, now time.Time) []string {
	var names []string
	newerGood := 0
	for _, s := range backupsIn(snapshots) {
		if !s.scheduled() || s.State == stateInProgress {
			continue
		}
		if newerGood > 0 && (r.count > 0 && newerGood >= r.count || r.age > 0 && now.Sub(s.taken()) > r.age) {
			names = append(names, s.Name)
		}
		if s.good() {
			newerGood++
		}
	}
	return names
}
