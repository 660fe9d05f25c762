package backup

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// state is what a snapshot holds beside the names of the indices.
type state struct {
	// objects has the pipelines and legacy templates, by their paths.
	objects map[string]string
	// documents has the one document of each of the charm's indices.
	documents map[string]json.RawMessage
	settings  map[string]string
	streams   []string
	metadata  metadata
}

// contents is the part of the fake that a restore reads and writes.
type contents struct {
	state
	snapshotted map[string]state
	// red names the indices that a restore leaves red, and started counts the shards of each that run.
	red     []string
	started int
	// created is the date of the indices, and tasks counts the restores that have yet to begin.
	created, tasks int
}

func newContents() contents {
	return contents{state: state{objects: map[string]string{}, documents: map[string]json.RawMessage{}}, snapshotted: map[string]state{}}
}

func (f *fake) takeState(name string, noted metadata) {
	f.snapshotted[name] = state{maps.Clone(f.objects), maps.Clone(f.documents), maps.Clone(f.notes), slices.Clone(f.streams), noted}
}

// describe adds to a snapshot what only its full account has.
func (f *fake) describe(s snapshot) snapshot {
	then := f.snapshotted[s.Name]
	s.Indices, s.DataStreams, s.GlobalState = slices.AppendSeq(slices.Clone(s.Indices), maps.Keys(then.documents)), then.streams, true
	s.Metadata = then.metadata
	return s
}

func (f *fake) restoreState(name string, body restoreBody) {
	then := f.snapshotted[name]
	if body.GlobalState {
		f.objects, f.notes = maps.Clone(then.objects), maps.Clone(then.settings)
		return
	}
	for _, source := range body.Indices {
		target := source
		if body.RenamePattern != "" {
			target = regexp.MustCompile(body.RenamePattern).ReplaceAllString(source, body.RenameReplacement)
		}
		require.False(f.t, f.indices[target] || f.documents[target] != nil || slices.Contains(f.streams, target), "restore over an open index")
		switch {
		case then.documents[source] != nil:
			f.documents[target] = then.documents[source]
		case slices.Contains(then.streams, source):
			f.streams = append(f.streams, target)
		default:
			f.indices[target] = true
		}
	}
}

func backing(stream string) []string {
	return []string{".ds-" + stream + "-000001", ".ds-" + stream + "-000002"}
}

// serveState reports false for a call that is not its own.
func (f *fake) serveState(method, path string, decode func(any)) (answer any, served bool) {
	first, rest, _ := strings.Cut(path[1:], "/")
	var body json.RawMessage
	switch {
	case path == "/_template" || strings.HasSuffix(path, "/pipeline"):
		all := map[string]json.RawMessage{}
		for at, body := range f.objects {
			if name, ok := strings.CutPrefix(at, path+"/"); ok {
				all[name] = json.RawMessage(body)
			}
		}
		return all, true
	case strings.HasSuffix(path, "_template") || rest == "state/metadata":
	case first == "_template" || strings.HasPrefix(rest, "pipeline/"):
		if delete(f.objects, path); method == http.MethodPut {
			decode(&body)
			f.objects[path] = string(body)
		}
	case first == "_tasks":
		return jsonMap{"tasks": make([]struct{}, f.tasks)}, true
	case first == "_all":
		indices := jsonMap{}
		created := jsonMap{"settings": jsonMap{"index.creation_date": strconv.Itoa(f.created)}}
		for _, stream := range f.streams {
			indices[backing(stream)[0]] = created
		}
		for index := range f.indices {
			indices[index] = created
		}
		return indices, true
	case first == "_data_stream":
		f.streams = slices.DeleteFunc(f.streams, func(name string) bool { return name == rest })
	case first == "_cluster" && strings.HasPrefix(rest, "health/"):
		indices := jsonMap{}
		for name := range strings.SplitSeq(strings.TrimPrefix(rest, "health/"), ",") {
			for _, index := range append(backing(name), name) {
				if slices.Contains(f.red, index) {
					indices[index] = jsonMap{"status": "red", "active_primary_shards": f.started}
				}
			}
		}
		return jsonMap{"indices": indices}, true
	case !strings.HasPrefix(first, ".juju-"):
		return nil, false
	case method == http.MethodDelete:
		delete(f.documents, first)
	case method == http.MethodGet:
		return jsonMap{"_source": f.documents[first]}, true
	case rest != "":
		decode(&body)
		f.documents[first] = body
	case f.documents[first] == nil:
		f.documents[first] = json.RawMessage(`{"version": 1, "data": {}}`)
	}
	return nil, true
}
