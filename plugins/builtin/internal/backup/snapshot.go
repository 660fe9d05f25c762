package backup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// A backup's name holds its time and whether it was scheduled, so that the
	// cheap listing, which reads one object, is all that retention needs.
	// OpenSearch wants lower case; the ID is the name with "T" and "Z" restored.
	nameLayout      = "2006-01-02t15:04:05z"
	scheduledSuffix = "-scheduled"

	stateSuccess    = "SUCCESS"
	stateInProgress = "IN_PROGRESS"
)

// snapshot is OpenSearch's account of one. A listing has only the first three
// fields.
type snapshot struct {
	Name        string   `json:"snapshot"`
	State       string   `json:"state"`
	Indices     []string `json:"indices"`
	DataStreams []string `json:"data_streams"`
	GlobalState bool     `json:"include_global_state"`
	Metadata    metadata `json:"metadata"`
	// Ended is in milliseconds since the epoch.
	Ended    int64  `json:"end_time_in_millis"`
	Reason   string `json:"reason"`
	Failures []struct {
		Index  string `json:"index"`
		Reason string `json:"reason"`
	} `json:"failures"`
}

func manualName(at time.Time) string    { return at.UTC().Format(nameLayout) }
func scheduledName(at time.Time) string { return manualName(at) + scheduledSuffix }

// taken returns the time in the name, or zero for a name that is not ours.
func (s snapshot) taken() time.Time {
	at, _ := time.Parse(nameLayout, strings.TrimSuffix(s.Name, scheduledSuffix))
	return at
}

func (s snapshot) scheduled() bool {
	return strings.HasSuffix(s.Name, scheduledSuffix) && !s.taken().IsZero()
}

func (s snapshot) good() bool { return s.State == stateSuccess }

func (s snapshot) status() string { return strings.ToLower(s.State) }

func backupID(name string) string {
	if (snapshot{Name: name}).taken().IsZero() {
		return name
	}
	return strings.ToUpper(name[:len(nameLayout)]) + name[len(nameLayout):]
}

// flaw says why a finished snapshot is not good.
func (s snapshot) flaw() string {
	if len(s.Failures) > 0 {
		first := s.Failures[0]
		return fmt.Sprintf("it is %s, since %d shards failed, the first in index %q: %.200s", s.status(), len(s.Failures), first.Index, first.Reason)
	}
	return cmp.Or(s.Reason, "its state is "+s.status())
}

// backupsIn leaves out the records of owners, and puts the newest first.
func backupsIn(snapshots []snapshot) []snapshot {
	backups := slices.DeleteFunc(slices.Clone(snapshots), func(s snapshot) bool { return strings.HasPrefix(s.Name, ownerPrefix) })
	slices.SortFunc(backups, func(a, b snapshot) int {
		return cmp.Or(b.taken().Compare(a.taken()), cmp.Compare(a.Name, b.Name))
	})
	return backups
}

func holds(snapshots []snapshot, name string) bool {
	return slices.ContainsFunc(snapshots, func(s snapshot) bool { return s.Name == name })
}

// findBackup turns the operator's text into the name of a backup. Only a name
// that is listed goes into a URL, where "*" or "_all" would mean them all.
func findBackup(snapshots []snapshot, id string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(id))
	if !holds(backupsIn(snapshots), name) {
		return "", fmt.Errorf("cannot find backup %q: run list-backups for the IDs", id)
	}
	return name, nil
}
