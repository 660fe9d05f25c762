package backup

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
)

// hourly returns a cluster whose first slot, 13:00, has just come.
func hourly(t *testing.T, keep string) *fake {
	f := related(t)
	f.now = f.now.Add(50 * time.Minute)
	f.options = options{Schedule: "0 * * * *", Retention: keep}
	f.settled()
	require.Empty(t, f.stored())
	require.Equal(t, f.now.Add(10*time.Minute), f.wake)
	f.now = f.wake
	return f
}

func TestRetentionKeepsManualBackups(t *testing.T) {
	f := hourly(t, "2")
	manual := f.create()
	for range 4 {
		f.settled()
		f.settled()
		f.now = f.now.Add(time.Hour)
	}
	assert.Equal(t, []string{"2026-03-01T16:00:00Z-scheduled", "2026-03-01T15:00:00Z-scheduled", manual}, f.stored())
}

func TestABackupThatCannotBeDeletedDoesNotStopTheSchedule(t *testing.T) {
	f := hourly(t, "1")
	f.before = func(call string) error {
		if strings.HasPrefix(call, "DELETE") {
			return &api.Error{Status: 500, Type: "repository_exception", Reason: "the object is locked"}
		}
		return nil
	}
	for range 4 {
		_ = f.pass()
		_ = f.pass()
		f.now = f.now.Add(time.Hour)
	}
	assert.Len(t, f.stored(), 4)
	f.shows(juju.StateBlocked, "cannot delete expired backups: the object is locked")
	f.before = nil
	f.settled()
	assert.Equal(t, []string{"2026-03-01T17:00:00Z-scheduled"}, f.stored())
}

func TestASlotGivesOneBackupWhoeverLeads(t *testing.T) {
	for _, hold := range []bool{true, false} {
		f := hourly(t, "")
		f.hold = hold
		before := f.remembered
		f.settled()
		// That hook's commit is lost, and another unit takes over.
		f.remembered, f.unit = before, "db/1"
		f.settled()
		assert.False(t, f.called("PUT"))
		if hold {
			f.finish(stateSuccess)
		}
		f.settled()
		assert.Equal(t, []string{"2026-03-01T13:00:00Z-scheduled"}, f.stored())
	}
}

func TestMissedSlotsCollapseIntoOne(t *testing.T) {
	f := hourly(t, "")
	f.refusal = "closed-port"
	f.shows(juju.StateBlocked, "a scheduled backup is overdue")
	f.now, f.refusal = f.now.Add(150*time.Minute), ""
	f.settled()
	f.settled()
	assert.Equal(t, []string{"2026-03-01T15:00:00Z-scheduled"}, f.stored())
}

func TestScheduledBackupsDoNotOverlap(t *testing.T) {
	f := hourly(t, "")
	f.hold = true
	f.settled()
	f.now = f.now.Add(time.Hour)
	f.settled()
	assert.Equal(t, f.now.Add(retryAfter), f.wake)
	f.finish(stateSuccess)
	f.settled()
	assert.Equal(t, "2026-03-01t14:00:00z-scheduled", f.running)
}

func TestAFailedScheduledBackupShowsUntilAGoodOne(t *testing.T) {
	for _, outcome := range []string{"PARTIAL", "FAILED", ""} {
		f := hourly(t, "1")
		f.outcome = outcome
		f.settled()
		f.shows(juju.StateBlocked, "scheduled backup 2026-03-01T13:00:00Z-scheduled failed")
		f.now, f.unit, f.outcome = f.now.Add(time.Minute), "db/1", stateSuccess
		f.shows(juju.StateBlocked, "failed")
		f.create()
		f.settled()
	}
}

func TestAUnitThatIsAwayDoesNotStopTheSchedule(t *testing.T) {
	f := hourly(t, "")
	f.behind = []juju.Unit{"db/1"}
	f.shows(juju.StateWaiting, "db/1")
	assert.Len(t, f.stored(), 1)
}

func TestWrongOptionsBlockAndTheLastScheduleGoesOn(t *testing.T) {
	for _, schedule := range []string{"daily", "* * * *", "61 * * * *", "0 0 30 2 *", "TZ=UTC", "@every -6h", "@every 0"} {
		f := hourly(t, "")
		f.options.Schedule = schedule
		f.shows(juju.StateBlocked, "backup_schedule")
		assert.Len(t, f.stored(), 1, schedule)
	}
	for _, keep := range []string{"0", "-1", "1.5", "30m", "0d", "99999999999d"} {
		f := hourly(t, "")
		f.options.Retention = keep
		f.shows(juju.StateBlocked, "backup_retention")
	}
	f := hourly(t, "")
	f.bag = nil
	f.shows(juju.StateBlocked, "integrate one of azure-credentials, gcs-credentials, s3-credentials")
}

func TestExpired(t *testing.T) {
	now := time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)
	// Each letter is the backup of one more day ago: good, partial or manual.
	for _, c := range []struct {
		claim, keep, backups string
		expired              []int
	}{
		{"no retention keeps all", "", "ggg", nil},
		{"a count keeps the newest", "2", "gggg", []int{3, 4}},
		{"failed ones do not count", "2", "ppgpgpg", []int{6, 7}},
		{"manual ones neither count nor go", "1", "mgmgm", []int{4}},
		{"an age keeps the young", "2d", "gggg", []int{3, 4}},
		{"the last good one outlives its age", "1h", "ppgg", []int{4}},
		{"with no good one nothing goes", "1", "ppp", nil},
	} {
		day := func(ago int) time.Time { return now.AddDate(0, 0, -ago) }
		snapshots := []snapshot{{Name: "theirs-scheduled", State: stateSuccess}, {Name: owner{1, "a"}.name(), State: stateSuccess}}
		for i, kind := range c.backups {
			snapshots = append(snapshots, map[rune]snapshot{
				'g': {Name: scheduledName(day(i + 1)), State: stateSuccess},
				'p': {Name: scheduledName(day(i + 1)), State: "PARTIAL"},
				'm': {Name: manualName(day(i + 1)), State: stateSuccess},
			}[kind])
		}
		var want []string
		for _, ago := range c.expired {
			want = append(want, scheduledName(day(ago)))
		}
		keep, err := parseRetention(c.keep)
		require.NoError(t, err)
		assert.Equal(t, want, keep.expired(snapshots, now), c.claim)
	}
}
