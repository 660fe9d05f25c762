package backup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func FuzzScheduleOption(f *testing.F) {
	for _, text := range []string{"0 3 * * *", "@every 90s", "0 0 30 2 *", "TZ=", "*/0 * * * *"} {
		f.Add(text)
	}
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if schedule, err := parseSchedule(text, now); err == nil && text != "" {
			assert.True(t, schedule.Next(now).After(now))
		}
	})
}

func FuzzRetentionOption(f *testing.F) {
	for _, text := range []string{"14", "9999w", "0", "-1d"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if kept, err := parseRetention(text); err == nil && text != "" {
			assert.True(t, kept.count > 0 && kept.age == 0 || kept.count == 0 && kept.age >= time.Hour, kept)
		}
	})
}

func FuzzRestoreSelection(f *testing.F) {
	f.Add("*,-logs-2", "(.+)", "restored-$1")
	f.Add("*security*", "logs", "$0$2")
	backup := snapshot{Indices: []string{"logs-1", "logs-2", ".opendistro_security"}, DataStreams: []string{"events"}}
	f.Fuzz(func(t *testing.T, indices, pattern, replacement string) {
		if sources, err := selectSources(indices, backup); err == nil {
			assert.NotEmpty(t, sources)
			assert.Subset(t, []string{"logs-1", "logs-2", "events"}, sources)
		}
		if rename, err := renamer(pattern, replacement); err == nil {
			assert.NotContains(t, rename("logs-1"), "$")
		}
	})
}
