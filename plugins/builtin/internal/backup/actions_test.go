package backup

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
)

func TestCreateAndList(t *testing.T) {
	f := related(t)
	assert.Equal(t, "2026-03-01T12:00:00Z", f.create())
	f.outcome = "PARTIAL"
	_, _, err := f.hook().Create(t.Context(), true)
	require.ErrorContains(t, err, "backup 2026-03-01T12:00:01Z failed: its state is partial")

	table, err := f.hook().List(t.Context(), "table")
	require.NoError(t, err)
	assert.Equal(t, "backup-id            | backup-status\n2026-03-01T12:00:01Z | partial\n2026-03-01T12:00:00Z | success", table)
	text, err := f.hook().List(t.Context(), "json")
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"2026-03-01T12:00:01Z": {"state": "partial", "indices": ["books"]},
		"2026-03-01T12:00:00Z": {"state": "success", "indices": ["books"]}}`, text)
}

func TestALongBackupLogsProgressAndOutlastsAnOutage(t *testing.T) {
	f := related(t)
	f.hold = true
	polls := 0
	f.before = func(call string) error {
		if strings.Contains(call, "_status") {
			switch polls++; polls {
			case 3:
				return api.ErrUnreachable
			case 12:
				f.finish(stateSuccess)
			}
		}
		return nil
	}
	f.create()
	assert.Equal(t, 3, strings.Count(strings.Join(f.logs, "\n"), "backed up"))
}

func TestDeleteTakesOnlyAListedBackup(t *testing.T) {
	f := related(t)
	id := f.create()
	repo := repository{cluster: f}
	for _, wrong := range []string{"*", "_all", "", id + ",x", owner{1, repo.self()}.name()} {
		_, err := f.hook().Delete(t.Context(), wrong)
		require.ErrorContains(t, err, "cannot find backup")
	}
	f.before = func(call string) error {
		if strings.HasPrefix(call, "DELETE") {
			return context.DeadlineExceeded
		}
		return nil
	}
	_, err := f.hook().Delete(t.Context(), id)
	require.ErrorContains(t, err, "still listed")

	f.before = nil
	_, err = f.hook().Delete(t.Context(), id)
	require.NoError(t, err)
	assert.Empty(t, f.stored())
}

func TestActionsSayWhatIsMissing(t *testing.T) {
	f := newFake(t, "first", bucket{})
	fails := func(message string) {
		_, err := f.hook().List(t.Context(), "table")
		require.ErrorContains(t, err, message)
	}
	fails("s3://snaps is not registered yet")
	f.refusal = "wrong-key"
	f.shows(juju.StateBlocked, "S3 refuses the keys")
	fails("S3 refuses the keys")
	f.bag = nil
	fails("integrate one of azure-credentials, gcs-credentials, s3-credentials")
}

func TestKeysThatAStoreQuotesAreHidden(t *testing.T) {
	f := related(t)
	f.before = func(call string) error {
		if strings.Contains(call, "_all") {
			return &api.Error{Status: 500, Type: "exception", CausedBy: &api.Error{Reason: "no user the-access-key"}}
		}
		return nil
	}
	_, err := f.hook().List(t.Context(), "table")
	require.EqualError(t, err, "no user ***")
}

func TestBatchesFitInAURL(t *testing.T) {
	var all []string
	for i := range 1000 {
		all = append(all, fmt.Sprintf("logs+%d", i))
	}
	for _, batch := range batches(all) {
		assert.LessOrEqual(t, len(url.PathEscape(strings.Join(batch, ","))), 3000)
	}
	assert.Equal(t, all, slices.Concat(batches(all)...))
	assert.Len(t, batches(all), 4)
}
