package backup

import (
	"errors"
	"time"

	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// Gauges tells what the leader last knew of the backups, and asks the store nothing.
func Gauges(remembered string) []plugins.Gauge {
	m, err := stored.Decode[memory]([]byte(remembered))
	if err != nil || m.Location == "" {
		return nil
	}
	gauges := []plugins.Gauge{{Name: "failed_bool", Help: "Whether a scheduled backup has failed, with no good one since."}}
	if m.Failed != "" {
		gauges[0].Value = 1
	}
	if !m.LastGood.IsZero() {
		gauges = append(gauges, plugins.Gauge{Name: "age_seconds", Help: "Time since the last good backup began.", Since: m.LastGood})
	}
	if schedule, _ := parseSchedule(m.Schedule, m.Since); schedule != nil {
		next := float64(schedule.Next(m.Since).Unix())
		gauges = append(gauges, plugins.Gauge{Name: "next_timestamp_seconds", Help: "When the next scheduled backup is due.", Value: next})
	}
	return gauges
}

// lastGood returns when the newest good backup began, or zero. What another
// cluster writes to the path is no backup of this one.
func (r *repository) lastGood(snapshots []snapshot) time.Time {
	for _, backup := range backupsIn(snapshots) {
		if backup.good() && r.writable() {
			return backup.taken()
		}
	}
	return time.Time{}
}

// amend notes what an action has done to the store. Only the leader can; after
// an action on another unit, the next regular check finds it.
func (s Service) amend(change func(*memory)) {
	m, err := recall(s.Cluster)
	if err == nil {
		change(&m)
		err = m.store(s.Cluster)
	}
	if err != nil && !errors.Is(err, juju.ErrNotLeader) {
		s.In.Juju.Logf(juju.Warning, "%v", err)
	}
}
