package backup

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

const (
	lostPipeline    = "/_ingest/pipeline/lost"
	changedPipeline = "/_ingest/pipeline/changed"
	newerPipeline   = "/_ingest/pipeline/newer"
	lostTemplate    = "/_template/lost"
)

// sinceBackup returns a cluster that has changed since its backup. One of the
// first release has no index with its objects, but after a refresh back a stale one.
func sinceBackup(t *testing.T, firstRelease bool) (*fake, RestoreRequest) {
	f := related(t)
	f.objects = map[string]string{lostPipeline: `{"v":1}`, changedPipeline: `{"v":1}`, lostTemplate: `{"v":1}`}
	f.notes["search.max_buckets"], f.notes["cluster.routing.allocation.exclude._name"], f.streams = "1", "db-0", []string{"logs"}
	id := f.create()
	if firstRelease {
		then := f.snapshotted[strings.ToLower(id)]
		then.metadata, then.documents[objectsIndex] = metadata{}, stored.Encode(object.Set{})
		f.snapshotted[strings.ToLower(id)] = then
	}
	f.objects = map[string]string{changedPipeline: `{"v":2}`, newerPipeline: `{"v":2}`}
	f.notes["search.max_buckets"], f.streams = "2", nil
	delete(f.notes, "cluster.routing.allocation.exclude._name")
	return f, RestoreRequest{BackupID: id, Include: "data,pipelines"}
}

func (f *fake) results(request RestoreRequest) map[string]string {
	f.t.Helper()
	outcome, err := f.hook().Restore(f.t.Context(), request)
	require.NoError(f.t, err)
	return outcome.Results()
}

func TestARestoreMayBeCutOffAtAnyCall(t *testing.T) {
	for _, firstRelease := range []bool{false, true} {
		for survived, died := 0, true; died; survived++ {
			f, request := sinceBackup(t, firstRelease)
			settings, at := maps.Clone(f.notes), fmt.Sprint("cut off at call ", survived)
			if died = f.diesIn(survived, func() { f.results(request) }); died {
				// The leader may die too as it tidies up.
				f.diesIn(survived%12, func() { _ = f.pass() })
				_ = f.pass()
				assert.Equal(t, "2", f.notes["search.max_buckets"], at)
				assert.Contains(t, f.objects, newerPipeline, at)
				f.now = f.now.Add(copyTimeout)
				f.settled()
				assert.Len(t, f.documents, 1, at)
				f.results(request)
			}
			assert.Equal(t, map[string]string{lostPipeline: `{"v":1}`, changedPipeline: `{"v":1}`, newerPipeline: `{"v":2}`}, f.objects, at)
			assert.Equal(t, []string{"logs"}, f.streams, at)
			assert.True(t, f.indices["books"], at)
			assert.Len(t, f.documents, 1, at)
			assert.Equal(t, settings, f.notes, at)
		}
	}
}

func TestADryRunListsWhatTheRestoreThenDoes(t *testing.T) {
	f, request := sinceBackup(t, false)
	request.Include, request.DryRun = "all", true
	objects, notes := maps.Clone(f.objects), maps.Clone(f.notes)
	listed := f.results(request)
	assert.Equal(t, "data_streams/logs,ingest_pipelines/lost,templates/lost", listed["created"])
	assert.Equal(t, "indices/books,ingest_pipelines/changed", listed["replaced"])
	assert.Equal(t, "security,dashboards", listed["missing"])
	assert.Equal(t, objects, f.objects)
	assert.Equal(t, notes, f.notes)
	assert.Empty(t, f.streams)
	assert.False(t, f.called("_close"))

	request.DryRun = false
	done := f.results(request)
	for _, key := range []string{"created", "replaced", "missing", "indices"} {
		assert.Equal(t, listed[key], done[key])
	}
}

func TestGlobalStateIsReadOnlyWhenItIsSafe(t *testing.T) {
	f, request := sinceBackup(t, true)
	request.DryRun = true
	assert.Contains(t, f.results(request)["warnings"], "its pipelines would be restored too")
	assert.False(t, f.called("/_restore"))

	request.DryRun, f.unit = false, "db/1"
	_, err := f.restore(request)
	require.ErrorContains(t, err, "run the action on the leader")
	f.unit, f.notes[cluster.AllocationKey] = "db/0", "primaries"
	_, err = f.restore(request)
	require.ErrorContains(t, err, "while a node restarts or leaves")
	delete(f.notes, cluster.AllocationKey)

	f.before = func(call string) error {
		if strings.HasSuffix(call, "/_restore") {
			return &api.Error{Status: 400, Reason: "unknown setting [knn.plugin.enabled]"}
		}
		return nil
	}
	_, err = f.restore(request)
	require.ErrorContains(t, err, "leave templates and pipelines out of include")
	assert.NotContains(t, f.documents, savedIndex)
	f.settled()

	request.Include = "security"
	_, err = f.restore(request)
	require.ErrorContains(t, err, "the backup has no users or roles")
}

func TestAnUnansweredRestoreOfGlobalStateMayStillBegin(t *testing.T) {
	f, request := sinceBackup(t, true)
	f.dieAtRestore(func() { f.results(request) })
	f.shows(juju.StateMaintenance, "whether an interrupted restore still begins")
	f.now, f.tasks = f.now.Add(time.Hour), 1
	f.shows(juju.StateMaintenance, "whether an interrupted restore still begins")
	f.restoreState(strings.ToLower(request.BackupID), restoreBody{GlobalState: true})
	f.settled()
	assert.Equal(t, "2", f.notes["search.max_buckets"])
	assert.Equal(t, map[string]string{changedPipeline: `{"v":2}`, newerPipeline: `{"v":2}`}, f.objects)
}

func TestARefusedObjectHoldsBackNothingElse(t *testing.T) {
	f, request := sinceBackup(t, false)
	f.before = func(call string) error {
		if call == "PUT "+changedPipeline {
			return &api.Error{Status: 400, Reason: "no such processor"}
		}
		return nil
	}
	_, err := f.restore(request)
	require.ErrorContains(t, err, "include=pipelines: ingest_pipelines/changed (no such processor)")
	assert.Contains(t, f.objects, lostPipeline)

	f.before, f.red = nil, []string{".ds-logs-000002"}
	_, err = f.restore(request)
	require.ErrorContains(t, err, "may hold newer documents")
	f.red = nil
	assert.Equal(t, "data_streams/logs (restored by the last run)", f.results(request)["skipped"])
	_, err = f.restore(request)
	require.ErrorContains(t, err, `data stream "logs" exists`)
}

func TestOnlyADataStreamThatTheLastRunLeftRedIsDeleted(t *testing.T) {
	f, request := sinceBackup(t, false)
	f.red = []string{".ds-logs-000002"}
	_, err := f.restore(request)
	require.ErrorContains(t, err, "shards of .ds-logs-000002 did not start")
	f.before = func(call string) error {
		if call == "DELETE /_data_stream/logs" {
			f.red = nil
		}
		return nil
	}
	assert.Contains(t, f.results(request)["replaced"], "data_streams/logs")

	f.red = []string{".ds-logs-000002"}
	_, err = f.restore(request)
	require.ErrorContains(t, err, `data stream "logs" exists`)
}

func TestARenamedIndexWithAShardThatTakesWritesIsNotDeleted(t *testing.T) {
	f, request := sinceBackup(t, false)
	request = RestoreRequest{BackupID: request.BackupID, Indices: "books", RenamePattern: "(.+)", RenameReplacement: "old-$1"}
	f.red, f.started = []string{"old-books"}, 1
	_, err := f.restore(request)
	require.ErrorContains(t, err, "did not start")
	_, err = f.restore(request)
	require.ErrorContains(t, err, "may hold newer documents")
}

func TestSavedObjectsThatAnUnfinishedRestoreMadeCanBeRestoredAgain(t *testing.T) {
	f := related(t)
	f.indices[".kibana_1"], f.objects[lostPipeline] = true, `{"v":1}`
	request := RestoreRequest{BackupID: f.create(), Include: "dashboards,pipelines"}
	delete(f.indices, ".kibana_1")
	clear(f.objects)
	f.before = func(call string) error {
		if call == "PUT "+lostPipeline {
			return &api.Error{Status: 400, Reason: "no such processor"}
		}
		return nil
	}
	_, err := f.restore(request)
	require.ErrorContains(t, err, "include=pipelines")

	request.Include, request.DryRun = "dashboards", true
	assert.Equal(t, "dashboards/.kibana_1", f.results(request)["replaced"])
}

func TestADataStreamThatTakesWritesIsRepairedInPlace(t *testing.T) {
	f, request := sinceBackup(t, false)
	f.red = []string{".ds-logs-000001"}
	_, err := f.restore(request)
	require.ErrorContains(t, err, "did not start")
	f.before = func(call string) error {
		if strings.Contains(call, "/_close") {
			f.red = nil
		}
		return nil
	}
	assert.Contains(t, f.results(request)["replaced"], "indices/.ds-logs-000001")
	assert.False(t, f.called("DELETE /_data_stream"))
}

func TestWhatADeadRestoreDidNotMakeIsNotItsOwn(t *testing.T) {
	f, request := sinceBackup(t, false)
	request.Include = "data"
	f.dieAtRestore(func() { f.results(request) })
	f.streams, f.created = []string{"logs"}, 1
	_, err := f.restore(request)
	require.ErrorContains(t, err, `data stream "logs" exists`)
}

func TestAClusterThatTakesNoWritesIsStillBackedUp(t *testing.T) {
	f, request := sinceBackup(t, false)
	f.before = func(call string) error {
		if strings.HasPrefix(call, "PUT /"+objectsIndex) {
			return &api.Error{Status: 429, Type: "cluster_block_exception", Reason: "disk usage exceeded flood-stage watermark"}
		}
		return nil
	}
	request.BackupID = f.create()
	f.before = nil
	clear(f.objects)
	assert.Equal(t, "ingest_pipelines/changed,ingest_pipelines/newer", f.results(request)["created"])
}

func TestAScheduledBackupHoldsTheObjectsOfItsTime(t *testing.T) {
	f, _ := sinceBackup(t, false)
	f.options.Schedule = "@daily"
	f.settled()
	f.now = f.now.Add(24 * time.Hour)
	f.settled()
	clear(f.objects)
	assert.Equal(t, "ingest_pipelines/changed,ingest_pipelines/newer", f.results(RestoreRequest{BackupID: f.stored()[0], Include: "pipelines", DryRun: true})["created"])
}

func TestInclude(t *testing.T) {
	for text, want := range map[string][]string{
		"":                              {partData},
		"\uFEFF Security ,\tDATA,,\r\n": {partData, partSecurity},
		"templates all":                 allParts,
	} {
		parts, err := RestoreRequest{Include: text, Indices: "*"}.parts()
		require.NoError(t, err)
		assert.Equal(t, want, parts)
	}
	_, err := RestoreRequest{Include: "users,template", Indices: "books"}.parts()
	require.ErrorContains(t, err, `include has ["users" "template"]: give a comma list of data, templates,`)
	require.ErrorContains(t, err, "apply to data alone")
}

func TestPlanDashboards(t *testing.T) {
	backup := snapshot{Indices: []string{
		"books", ".tasks", ".kibana_10", ".kibana_2", ".kibana_-15_admin_1", ".kibana_49_1", ".kibana_50_2_3", ".kibana_7_plain", ".opensearch_dashboards_1",
	}}
	have := names{Indices: []named{{Name: ".kibana_1"}, {Name: ".kibana_7_plain"}, {Name: ".kibana_50_2_3"}}, Aliases: []named{{Name: ".kibana"}}}
	plan, merged := planDashboards(backup, have)
	assert.Equal(t, []string{".kibana_-15_admin_1", ".kibana_49_1", ".opensearch_dashboards_1"}, plan.sources)
	assert.Equal(t, []tenant{
		{".kibana", []string{".kibana_2", ".kibana_10"}, ".kibana"},
		{".kibana_50_2", []string{".kibana_50_2_3"}, ".kibana_50_2_3"},
		{".kibana_7_plain", []string{".kibana_7_plain"}, ".kibana_7_plain"},
	}, merged)
}

func TestProgressIsInBytes(t *testing.T) {
	const stats = `"stats": {"total": {"size_in_bytes": 4294967296}, "incremental": {"size_in_bytes": 3221225472}`
	for answer, want := range map[string]string{
		`{` + stats + `, "processed": {"size_in_bytes": 536870912}}}`:                              "backed up 1.5 GiB of 4.0 GiB (37%)",
		`{` + stats + `, "processed": {"size_in_bytes": 0}}, "shards_stats": {"initializing": 2}}`: "backed up 1.0 GiB of at least 4.0 GiB",
		`{` + stats + `}}`:                      "backed up 4.0 GiB of 4.0 GiB (100%)",
		`{"shards_stats": {"initializing": 1}}`: "measuring what there is to back up",
	} {
		var p progress
		require.NoError(t, json.Unmarshal([]byte(answer), &p))
		assert.Equal(t, want, p.String())
	}
	var s sizes
	require.NoError(t, json.Unmarshal([]byte(`{"indices": {"books": {`+stats+`}}, ".ds-a-1-000002": {`+stats+`}}, "films": {`+stats+`}}}}`), &s))
	assert.Equal(t, "8.0 GiB", s.of([]string{"books", "a-1"}).String())
}

func TestALongListFitsInAResult(t *testing.T) {
	text := joined(slices.Repeat([]string{strings.Repeat("n", 255)}, 1000), maxListed)
	assert.Less(t, len(text), 120<<10)
	assert.True(t, strings.HasSuffix(text, ",and 600 more"))
}

func TestVersion1OfTheFormatsOfARestoreIsStillRead(t *testing.T) {
	stillRead[object.Set](t, "objects")
	stillRead[savedState](t, "saved")
	stillRead[globalRestore](t, "global")
	stillRead[unfinished](t, "unfinished")
}

func stillRead[T stored.Format](t *testing.T, name string) {
	value, err := stored.Decode[T]([]byte(sample(t, name)))
	require.NoError(t, err)
	assert.JSONEq(t, sample(t, name), string(stored.Encode(value)))
}
