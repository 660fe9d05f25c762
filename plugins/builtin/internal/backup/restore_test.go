package backup

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
)

var (
	wholeBackup = snapshot{
		Indices:     []string{"books", "films", "old", "shelf", ".ds-logs-000001", ".opendistro_security", ".kibana_1", "security-auditlog-2030.01.01"},
		DataStreams: []string{"logs"},
	}
	liveNames = names{
		Indices:     []named{{Name: "books"}, {Name: "books-2"}, {Name: "old", Attributes: []string{"closed"}}},
		Aliases:     []named{{Name: "shelf"}},
		DataStreams: []named{{Name: "logs"}},
	}
)

func TestPlanRestore(t *testing.T) {
	plan, err := planRestore(RestoreRequest{}, wholeBackup, names{})
	require.NoError(t, err)
	all := []string{"books", "films", "logs", "old", "shelf"}
	assert.Equal(t, restorePlan{sources: all, targets: all}, plan)

	plan, err = planRestore(RestoreRequest{Indices: "*, -logs,-s*"}, wholeBackup, liveNames)
	require.NoError(t, err)
	some := []string{"books", "films", "old"}
	assert.Equal(t, restorePlan{sources: some, targets: some, replaced: []string{"books", "old"}, toClose: []string{"books"}}, plan)

	plan, err = planRestore(RestoreRequest{Indices: "b*,logs", RenamePattern: "(.+)", RenameReplacement: "$1_copy"}, wholeBackup, liveNames)
	require.NoError(t, err)
	assert.Equal(t, restorePlan{sources: []string{"books", "logs"}, targets: []string{"books_copy", "logs_copy"}}, plan)
}

func TestOnlyTheirOwnNameSelectsThePluginsLogs(t *testing.T) {
	const audit, queries = "security-auditlog-2030.01.01", "top_queries-2030.01.01-7"
	backup := snapshot{Indices: []string{"books", "shelf", audit, queries}}
	for indices, want := range map[string][]string{
		// The action's default.
		"*":                        {"books", "shelf"},
		"*,-books":                 {"shelf"},
		"s*":                       {"shelf"},
		"security-auditlog*":       {audit},
		"*," + queries:             {"books", "shelf", queries},
		"top_queries-*,books,-*-7": {"books"},
	} {
		sources, err := selectSources(indices, backup)
		require.NoError(t, err)
		assert.Equal(t, want, sources, indices)
	}
	_, err := selectSources("*2030*", backup)
	require.ErrorContains(t, err, "start a term with security-auditlog")
}

func TestPlanRestoreRefuses(t *testing.T) {
	for _, c := range []struct{ indices, pattern, replacement, message string }{
		{"books,boks", "", "", `matches "boks"`},
		{"*security", "", "", `matches "*security"`},
		{".opendistro_security", "", "", "system indices"},
		{"-*", "", "", "no index or data stream to restore"},
		{"logs", "", "", `data stream "logs" exists`},
		{"shelf", "", "", "is an alias now"},
		{"books", "(.+)", "", "give both"},
		{"books", "(", "x", "cannot read rename-pattern"},
		{"books", "(.*)", "x$1", "at least one character"},
		{"books", "(.+)", "$2", "$0 to $1"},
		{"books", "(.+)", "${1}", "$0 to $1"},
		{"books", "(.+)", ".$1", "system name"},
		{"books", "(.+)", "$1-2", "replaces nothing"},
		{"books", "typo", "x", "replaces nothing"},
		{"books,films", ".+", "one", "more than one index"},
	} {
		_, err := planRestore(RestoreRequest{Indices: c.indices, RenamePattern: c.pattern, RenameReplacement: c.replacement}, wholeBackup, liveNames)
		assert.ErrorContains(t, err, c.message)
	}
}

// backedUp returns a cluster with an open index and one that its user closed.
func backedUp(t *testing.T) (*fake, RestoreRequest) {
	f := related(t)
	f.indices["old"] = false
	return f, RestoreRequest{BackupID: f.create()}
}

func (f *fake) untouched() {
	f.t.Helper()
	assert.Equal(f.t, map[string]bool{"books": true, "old": false}, f.indices)
	assert.NotContains(f.t, f.notes, closedNote)
}

func TestRestoreChecksBeforeItCloses(t *testing.T) {
	for message, spoil := range map[string]func(*fake, *RestoreRequest){
		"cannot find backup":  func(_ *fake, r *RestoreRequest) { r.BackupID = "yesterday" },
		"S3 refuses the keys": func(f *fake, _ *RestoreRequest) { f.refusal = "wrong-key" },
		"is in progress":      func(f *fake, _ *RestoreRequest) { f.running = "another" },
		"its state is partial": func(f *fake, r *RestoreRequest) {
			f.running = strings.ToLower(r.BackupID)
			f.finish("PARTIAL")
		},
	} {
		f, request := backedUp(t)
		spoil(f, &request)
		_, err := f.restore(request)
		require.ErrorContains(t, err, message)
		assert.False(t, f.called("_close"), message)
	}
}

func TestARefusedRestoreReopensWhatItClosed(t *testing.T) {
	f, request := backedUp(t)
	f.before = func(call string) error {
		if strings.Contains(call, "_restore") {
			f.refusal = "closed-port"
		}
		return nil
	}
	_, err := f.restore(request)
	require.ErrorContains(t, err, "cannot connect")
	assert.True(t, f.called("POST /books/_close"))
	f.untouched()
}

func TestAReadOnlyIndexLeavesNothingOwed(t *testing.T) {
	readOnly := func(call string) error {
		if strings.Contains(call, "frozen") {
			return &api.Error{Status: 403, Type: "cluster_block_exception", Reason: "index [frozen] blocked by: [FORBIDDEN/5/index read-only (api)];"}
		}
		return nil
	}
	f := related(t)
	f.indices["frozen"] = true
	request := RestoreRequest{BackupID: f.create()}
	f.before = readOnly
	_, err := f.restore(request)
	require.ErrorContains(t, err, "index read-only")
	assert.NotContains(t, f.notes, closedNote)

	// It becomes read-only after a restore has died and somebody has opened it.
	f.dieAtRestore(func() { _, _ = f.restore(request) })
	f.indices["frozen"], f.before = true, readOnly
	f.settled()
	assert.Equal(t, map[string]bool{"books": true, "frozen": true}, f.indices)
	assert.NotContains(t, f.notes, closedNote)
}

func TestTheLeaderReopensAfterADeadRestore(t *testing.T) {
	t.Run("its own at once, even with the relation gone", func(t *testing.T) {
		f, request := backedUp(t)
		f.dieAtRestore(func() { _, _ = f.restore(request) })
		require.False(t, f.indices["books"])
		f.bag = nil
		f.settled()
		f.untouched()
	})
	t.Run("while the cluster is red", func(t *testing.T) {
		f, request := backedUp(t)
		f.dieAtRestore(func() { _, _ = f.restore(request) })
		require.False(t, f.indices["books"])
		require.ErrorContains(t, f.hook().Mend(t.Context()), "wait while the cluster is red")
		f.untouched()
	})
	t.Run("another unit's once its lease is over", func(t *testing.T) {
		f, request := backedUp(t)
		f.unit = "db/1"
		f.dieAtRestore(func() { _, _ = f.restore(request) })
		f.unit = "db/0"
		f.shows(juju.StateMaintenance, "db/1 is starting a restore")
		_, err := f.restore(request)
		require.ErrorContains(t, err, "db/1 is starting a restore")
		require.False(t, f.indices["books"])
		f.now = f.now.Add(closeTimeout)
		f.settled()
		f.untouched()
	})
}

func TestARestoreLeavesNoNoteOfClosedIndices(t *testing.T) {
	f, request := backedUp(t)
	restored, err := f.restore(request)
	require.NoError(t, err)
	assert.Equal(t, []string{"books", "old"}, restored)
	assert.NotContains(t, f.notes, closedNote)
}
