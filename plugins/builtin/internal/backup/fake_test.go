package backup

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opensearch-charm/juju"
)

var offered = juju.Bag{"access-key": "the-access-key", "secret-key": "the-secret-key", "bucket": "snaps", "endpoint": "s3.test"}

// bucket holds the snapshots of each path, for any number of fake clusters.
type bucket map[string]map[string]snapshot

// fake is a rig on an imitation of the snapshot API. Its refusals are answers
// of a real node, from testdata.
type fake struct {
	*rig
	contents
	bucket       bucket
	repositories map[string]definition
	// indices says of each index whether it is open.
	indices map[string]bool
	notes   map[string]string
	// running is the backup in progress. Unless hold is set, it ends at once,
	// in the state of outcome.
	running, outcome string
	hold             bool
	// target is the repository of the last backup.
	target string
	// refusal names the answer to each call that reaches the store.
	refusal string
	// plugin is the one that the node has.
	plugin string
	// reads and writes count the calls that reach the store.
	reads, writes int
}

func newFake(t *testing.T, uuid string, shared bucket) *fake {
	f := &fake{bucket: shared, repositories: map[string]definition{}, indices: map[string]bool{"books": true}, notes: map[string]string{}, outcome: stateSuccess, plugin: s3Plugin}
	f.rig = newRig(t, "http://node.test", f, uuid)
	f.bag, f.contents = offered, newContents()
	return f
}

// related returns a cluster that has registered an empty path.
func related(t *testing.T) *fake {
	f := newFake(t, "first", bucket{})
	f.settled()
	return f
}

func (f *fake) path(repository string) map[string]snapshot {
	settings := f.repositories[repository].Settings
	path := settings["bucket"] + settings["container"] + "/" + settings["base_path"]
	if f.bucket[path] == nil {
		f.bucket[path] = map[string]snapshot{}
	}
	return f.bucket[path]
}

// stored returns the IDs of the backups at the offered path, newest first.
func (f *fake) stored() []string {
	var ids []string
	for _, s := range backupsIn(slices.Collect(maps.Values(f.bucket["snaps/"]))) {
		ids = append(ids, backupID(s.Name))
	}
	return ids
}

// finish ends the running backup. With no state it leaves no record.
func (f *fake) finish(state string) {
	if state != "" {
		f.path(f.target)[f.running] = snapshot{Name: f.running, State: state, Indices: slices.Sorted(maps.Keys(f.indices))}
	}
	f.running = ""
}

func (f *fake) RoundTrip(request *http.Request) (*http.Response, error) {
	decode := func(into any) { require.NoError(f.t, json.NewDecoder(request.Body).Decode(into)) }
	parts := strings.Split(request.URL.Path, "/")[1:]
	var answer any
	var refusal string
	if parts[0] == "_snapshot" {
		answer, refusal = f.snapshots(request.Method, parts[1:], decode)
	} else if served, ok := f.serveState(request.Method, request.URL.Path, decode); ok {
		answer = served
	} else {
		answer = f.others(request.Method, parts, decode)
	}
	recorder := httptest.NewRecorder()
	if refusal == "" {
		require.NoError(f.t, json.NewEncoder(recorder).Encode(answer))
		return recorder.Result(), nil
	}
	text, err := os.ReadFile(filepath.Join("testdata", refusal+".json"))
	require.NoError(f.t, err)
	var header struct {
		Status int `json:"status"`
	}
	require.NoError(f.t, json.Unmarshal(text, &header))
	recorder.WriteHeader(header.Status)
	_, err = recorder.Write(text)
	return recorder.Result(), err
}

type jsonMap = map[string]any

func (f *fake) snapshots(method string, parts []string, decode func(any)) (answer any, refusal string) {
	switch {
	case len(parts) == 0:
		return f.repositories, ""
	case len(parts) == 1 && f.running != "" && parts[0] == f.target:
		return nil, "in-use"
	case len(parts) == 1 && method == http.MethodDelete:
		delete(f.repositories, parts[0])
		return nil, ""
	case len(parts) == 1:
		var wanted definition
		decode(&wanted)
		f.repositories[parts[0]] = wanted
		return nil, ""
	case parts[1] == "_status" && f.running != "":
		return jsonMap{"snapshots": []progress{{Name: f.running}}}, ""
	case parts[1] == "_status":
		return nil, ""
	case f.refusal != "":
		return nil, f.refusal
	}
	require.Contains(f.t, f.repositories, parts[0])
	path, name := f.path(parts[0]), parts[1]
	readOnly := f.repositories[parts[0]].Settings["readonly"] == "true"
	if method == http.MethodGet || len(parts) == 3 || name == "_verify" && readOnly {
		f.reads++
	} else {
		require.False(f.t, readOnly, "write to a read-only repository")
		f.writes++
	}
	switch {
	case name == "_verify":
	case name == "_all":
		return jsonMap{"snapshots": slices.Collect(maps.Values(path))}, ""
	case len(parts) == 3 && parts[2] == "_status":
		return jsonMap{"snapshots": []jsonMap{{"indices": jsonMap{"books": jsonMap{"shards_stats": jsonMap{"total": 1}}}}}}, ""
	case len(parts) == 3:
		var body restoreBody
		decode(&body)
		f.restoreState(name, body)
	case method == http.MethodGet:
		if found, ok := path[name]; ok {
			return jsonMap{"snapshots": []snapshot{f.describe(found)}}, ""
		}
		return nil, "missing-snapshot"
	case method == http.MethodDelete:
		for name := range strings.SplitSeq(name, ",") {
			require.Contains(f.t, path, name)
			delete(path, name)
		}
	case strings.HasPrefix(name, ownerPrefix):
		path[name] = snapshot{Name: name, State: stateSuccess}
		return jsonMap{"snapshot": path[name]}, ""
	default:
		require.NotContains(f.t, path, name)
		require.Empty(f.t, f.running)
		var body struct{ Metadata metadata }
		decode(&body)
		f.takeState(name, body.Metadata)
		if f.running, f.target = name, parts[0]; !f.hold {
			f.finish(f.outcome)
		}
	}
	return nil, ""
}

func (f *fake) others(method string, parts []string, decode func(any)) any {
	switch parts[1] {
	case "settings":
		var update map[string]map[string]*string
		if method == http.MethodPut {
			decode(&update)
		}
		for key, value := range update["persistent"] {
			if delete(f.notes, key); value != nil {
				f.notes[key] = *value
			}
		}
		return jsonMap{"persistent": f.notes}
	case "_open", "_close":
		for index := range strings.SplitSeq(parts[0], ",") {
			f.indices[index] = parts[1] == "_open"
		}
	case "index":
		var have names
		for index, open := range f.indices {
			have.Indices = append(have.Indices, named{Name: index, Attributes: []string{map[bool]string{true: "open", false: "closed"}[open]}})
		}
		for index := range f.documents {
			have.Indices = append(have.Indices, named{Name: index})
		}
		for _, stream := range f.streams {
			have.DataStreams = append(have.DataStreams, named{Name: stream, Backing: backing(stream)})
		}
		return have
	case "indices":
		return []jsonMap{{"index": "books", "pri": "1"}}
	case "plugins":
		return jsonMap{"nodes": jsonMap{"a": jsonMap{"name": "db-0", "plugins": []jsonMap{{"name": f.plugin}}}}}
	case "state":
		if f.running != "" {
			return jsonMap{"snapshots": jsonMap{"snapshots": []progress{{Name: f.running}}}}
		}
	default:
		f.t.Fatalf("unexpected call of %q", parts)
	}
	return nil
}
