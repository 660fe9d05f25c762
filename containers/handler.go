package containers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"opensearch-charm/juju"
)

// Render fills the template of the given name with the charm's contexts.
type Render func(template string) ([]byte, error)

// Handler owns the Pebble events of one container.
type Handler interface {
	Name() string
	// Handle reacts to an event of the container, and ends by calling back.
	Handle(ctx context.Context, event juju.Event) error
	// Configure brings the container's files and services up to date.
	Configure(render Render) error
	// State reports how far the container is from that, and changes nothing.
	State(render Render) (State, error)
}

// State is what a handler finds in its container.
type State struct {
	Reachable bool
	// Outdated lists the files that are missing or differ.
	Outdated []string
	// Down lists the services that do not run.
	Down []string
}

// ConfigFile is a file that comes from a template.
type ConfigFile struct {
	Path  string
	Owner *Owner
	// Mode is 0o640 if unset.
	Mode fs.FileMode
	// Template is the last element of Path if unset.
	Template string
}

// Spec is what a container should hold and run.
type Spec struct {
	Files []ConfigFile
	Layer Layer
}

// PebbleHandler is the default Handler. It restarts the services when a file
// has changed since they started.
type PebbleHandler struct {
	name      string
	container *Container
	spec      Spec
	configure func(context.Context) error
}

var _ Handler = (*PebbleHandler)(nil)

// NewHandler returns a handler that keeps a container as spec says.
func NewHandler(name string, container *Container, spec Spec, configure func(context.Context) error) *PebbleHandler {
	return &PebbleHandler{name: name, container: container, spec: spec, configure: configure}
}

// Name implements Handler.
func (h *PebbleHandler) Name() string { return h.name }

// Handle implements Handler.
func (h *PebbleHandler) Handle(ctx context.Context, _ juju.Event) error { return h.configure(ctx) }

// Configure implements Handler.
//
// The digest of the files is part of each service's definition, and Pebble
// knows the definition that a service started with. So a restart that is owed
// is not lost with a hook that dies after writing.
func (h *PebbleHandler) Configure(render Render) error {
	files, err := h.spec.Render(render)
	if err != nil {
		return err
	}
	if err := h.container.Write(files...); err != nil {
		return err
	}
	digest := sha256.New()
	for _, file := range files {
		_, _ = fmt.Fprintf(digest, "%q %q\n", file.Path, file.Content)
	}
	layer := Layer{Services: map[string]Service{}, Checks: h.spec.Layer.Checks}
	for name, service := range h.spec.Layer.Services {
		environment := map[string]string{"CHARM_FILES_DIGEST": fmt.Sprintf("%x", digest.Sum(nil))}
		maps.Copy(environment, service.Environment)
		service.Environment, service.Startup = environment, cmp.Or(service.Startup, "enabled")
		layer.Services[name] = service
	}
	if err := h.container.SetLayer(h.name, layer); err != nil || len(layer.Services) == 0 {
		return err
	}
	return h.container.Replan()
}

// State implements Handler.
func (h *PebbleHandler) State(render Render) (State, error) { return h.spec.State(h.container, render) }

// State reports how far a container is from the spec.
func (s Spec) State(container *Container, render Render) (State, error) {
	state := State{Reachable: container.Reachable()}
	if !state.Reachable {
		return state, nil
	}
	files, err := s.Render(render)
	if err != nil {
		return state, err
	}
	for _, file := range files {
		same, err := container.Has(file)
		if err != nil {
			return state, err
		}
		if !same {
			state.Outdated = append(state.Outdated, file.Path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Layer.Services)) {
		current, err := container.Service(name)
		if err != nil {
			return state, err
		}
		if current != ServiceActive && s.Layer.Services[name].Startup != "disabled" {
			state.Down = append(state.Down, name)
		}
	}
	return state, nil
}

// Render makes every file before any is written, so that one bad template
// leaves the container as it was.
func (s Spec) Render(render Render) ([]File, error) {
	files := make([]File, len(s.Files))
	for i, file := range s.Files {
		content, err := render(cmp.Or(file.Template, path.Base(file.Path)))
		if err != nil {
			return nil, err
		}
		files[i] = File{Path: file.Path, Owner: file.Owner, Mode: cmp.Or(file.Mode, 0o640), Content: content}
	}
	return files, nil
}
