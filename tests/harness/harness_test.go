package harness

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValueAt(t *testing.T) {
	const document = `{"a/0": {"list": [1, "two\n"], "big": 12345678901234567890, "none": null}}`
	for path, want := range map[string]string{"a/0.list.0": "1", "*.list.1": "two\n", "*.big": "12345678901234567890", "*.none": "null"} {
		got, err := valueAt(document, path)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, path := range []string{"a/1", "*.*", "*.list.2", "*.big.x", "*.none.x"} {
		_, err := valueAt(document, path)
		assert.ErrorContains(t, err, "cannot follow", path)
	}
}

func TestStatusChecks(t *testing.T) {
	var s status
	require.NoError(t, json.Unmarshal([]byte(`{"applications": {
		"growing": {"scale": 2, "units": {"growing/0": {"workload-status": {"current": "active"}, "juju-status": {"current": "idle"}}}},
		"mixed": {"scale": 2, "units": {
			"mixed/0": {"workload-status": {"current": "blocked", "message": "fix it"}, "juju-status": {"current": "idle"}, "leader": true},
			"mixed/1": {"workload-status": {"current": "blocked"}, "juju-status": {"current": "executing"}}}}}}`), &s))
	anything := regexp.MustCompile("")
	assert.NoError(t, s.reached("mixed/leader", "blocked", regexp.MustCompile("^fix")))
	assert.NoError(t, s.reached("mixed/2", "gone", anything))
	assert.Error(t, s.reached("mixed/0", "blocked", regexp.MustCompile("other")))
	assert.Error(t, s.reached("mixed/0", "active", anything))
	assert.ErrorContains(t, s.reached("mixed", "blocked", anything), "executing")
	assert.ErrorContains(t, s.reached("mixed", "gone", anything), "still there")
	assert.ErrorContains(t, s.reached("absent", "active", anything), "no unit")
	assert.ErrorContains(t, s.reached("growing", "active", anything), "going to 2")
	assert.Error(t, s.settled())
}

func TestPollReportsWhyItGaveUp(t *testing.T) {
	assert.ErrorContains(t, new(harness).poll(time.Millisecond, func(context.Context) error { return errors.New("not yet") }), "gave up after 1ms: not yet")
	assert.ErrorContains(t, (&harness{deadline: time.Now()}).poll(time.Hour, func(context.Context) error { return errors.New("late") }), "gave up after 1s")
	assert.EqualError(t, new(harness).poll(time.Hour, func(context.Context) error { return hopeless{errors.New("never")} }), "never")
}

func TestPackAddsOnlyWhatIsMissing(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.yaml"), []byte("own"), 0o600))
	archive, err := packFolder(dir)
	require.NoError(t, err)
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	own, err := fs.ReadFile(files, "manifest.yaml")
	require.NoError(t, err)
	assert.Equal(t, "own", string(own))
	dispatch, err := fs.Stat(files, "dispatch")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o755), dispatch.Mode())

	_, err = PackCharm("absent")
	assert.ErrorContains(t, err, `cannot pack charm "absent"`)
}
