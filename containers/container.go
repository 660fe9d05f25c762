package containers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"strings"
)

// Container is one container during one hook. It reads each fact once, writes
// only what differs, and drops the facts that a write outdates.
type Container struct {
	pebble Pebble

	ping     *result[struct{}]
	plan     *result[Layer]
	services *result[map[string]ServiceState]
	contents map[string]result[[]byte]
	folders  map[string]result[[]FileInfo]
	checks   map[string]result[bool]
}

type result[T any] struct {
	value T
	err   error
}

func once[T any](known **result[T], read func() (T, error)) (T, error) {
	if *known == nil {
		value, err := read()
		*known = &result[T]{value, err}
	}
	return (*known).value, (*known).err
}

// NewContainer returns the container behind a Pebble.
func NewContainer(pebble Pebble) *Container {
	c := &Container{pebble: pebble}
	c.Forget()
	return c
}

// Forget drops every fact, for a hook that waits for the container to change.
func (c *Container) Forget() {
	*c = Container{
		pebble:   c.pebble,
		contents: map[string]result[[]byte]{}, folders: map[string]result[[]FileInfo]{}, checks: map[string]result[bool]{},
	}
}

// Reachable reports whether Pebble answers.
func (c *Container) Reachable() bool {
	_, err := once(&c.ping, func() (struct{}, error) { return struct{}{}, c.pebble.Ping() })
	return err == nil
}

// File is a file as it should be.
type File struct {
	Path    string
	Owner   *Owner
	Mode    fs.FileMode
	Content []byte
}

// Read returns a file's content, which the caller must not change.
func (c *Container) Read(file string) ([]byte, error) {
	known, ok := c.contents[file]
	if !ok {
		var content bytes.Buffer
		known.err = c.pebble.Pull(file, &content)
		known.value = content.Bytes()
		c.contents[file] = known
	}
	return known.value, known.err
}

// List returns what a folder holds.
func (c *Container) List(dir string) ([]FileInfo, error) {
	known, ok := c.folders[dir]
	if !ok {
		known.value, known.err = c.pebble.List(dir)
		c.folders[dir] = known
	}
	return known.value, known.err
}

// Stat describes a path. It lists the folder above, so that one call serves
// every file there.
func (c *Container) Stat(file string) (FileInfo, error) {
	infos, err := c.List(path.Dir(file))
	if err != nil {
		return FileInfo{}, err
	}
	for _, info := range infos {
		if info.Name == path.Base(file) {
			return info, nil
		}
	}
	return FileInfo{}, fmt.Errorf("cannot find %s: %w", file, fs.ErrNotExist)
}

// Has reports whether the container holds the file with that content, owner
// and mode.
func (c *Container) Has(file File) (bool, error) {
	info, err := c.Stat(file.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || info.Size != int64(len(file.Content)) || info.Mode.Perm() != file.Mode || file.Owner != nil && info.Owner != *file.Owner {
		return false, err
	}
	content, err := c.Read(file.Path)
	return err == nil && bytes.Equal(content, file.Content), err
}

// Write writes, in order, those of the files that differ.
func (c *Container) Write(files ...File) error {
	for _, file := range files {
		same, err := c.Has(file)
		if err != nil {
			return err
		}
		if same {
			continue
		}
		if err := c.Push(file.Path, bytes.NewReader(file.Content), file.Owner, file.Mode); err != nil {
			return err
		}
		c.contents[file.Path] = result[[]byte]{value: file.Content}
	}
	return nil
}

// Push writes a file without comparing, for one too large to read back.
func (c *Container) Push(file string, from io.Reader, owner *Owner, mode fs.FileMode) error {
	c.outdate(file)
	return c.pebble.Push(file, from, owner, mode)
}

// MakeDir creates a folder unless it is there.
func (c *Container) MakeDir(dir string, owner *Owner, mode fs.FileMode) error {
	if _, err := c.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c.outdate(dir)
	return c.pebble.MakeDir(dir, owner, mode)
}

// Remove deletes a file or tree if it is there.
func (c *Container) Remove(file string) error {
	_, err := c.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	c.outdate(file)
	return c.pebble.Remove(file)
}

// outdate drops what is known of a path, of all below it, and of the folders above.
func (c *Container) outdate(file string) {
	within := func(inner, outer string) bool {
		return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
	}
	maps.DeleteFunc(c.contents, func(known string, _ result[[]byte]) bool { return within(known, file) })
	maps.DeleteFunc(c.folders, func(known string, _ result[[]FileInfo]) bool { return within(known, file) || within(file, known) })
}

// Exec runs a command and returns its standard output.
func (c *Container) Exec(ctx context.Context, command Command) ([]byte, error) {
	clear(c.contents)
	clear(c.folders)
	return c.pebble.Exec(ctx, command)
}

// Notify posts a custom notice, for which Juju runs a hook.
func (c *Container) Notify(key string) error {
	return c.pebble.Notify(key)
}

// HasLayer reports whether the plan holds every entry of the layer.
func (c *Container) HasLayer(layer Layer) (bool, error) {
	plan, err := once(&c.plan, c.pebble.Plan)
	return err == nil && holds(plan.Services, layer.Services, Service.planned) && holds(plan.Checks, layer.Checks, Check.planned) &&
		holds(plan.LogTargets, layer.LogTargets, LogTarget.planned), err
}

func holds[T any](all, some map[string]T, planned func(T) T) bool {
	for name, entry := range some {
		if held, ok := all[name]; !ok || !reflect.DeepEqual(planned(held), planned(entry)) {
			return false
		}
	}
	return true
}

// SetLayer adds the layer unless the plan holds it. It starts nothing.
func (c *Container) SetLayer(label string, layer Layer) error {
	if has, err := c.HasLayer(layer); has || err != nil {
		return err
	}
	c.plan = nil
	c.outdateServices()
	return c.pebble.AddLayer(label, layer)
}

// Service returns the state of a service. One that is not in the plan is inactive.
func (c *Container) Service(name string) (ServiceState, error) {
	states, err := once(&c.services, c.pebble.Services)
	if state, ok := states[name]; ok {
		return state, err
	}
	return ServiceInactive, err
}

// CheckUp reports whether a check is in the plan and passes.
func (c *Container) CheckUp(check string) (bool, error) {
	known, ok := c.checks[check]
	if !ok {
		known.value, known.err = c.pebble.CheckUp(check)
		c.checks[check] = known
	}
	return known.value, known.err
}

// outdateServices drops what is known of the services and their checks.
func (c *Container) outdateServices() {
	c.services = nil
	clear(c.checks)
}

// Start starts a service unless it runs.
func (c *Container) Start(service string) error {
	if state, err := c.Service(service); state == ServiceActive || err != nil {
		return err
	}
	c.outdateServices()
	return c.pebble.Start(service)
}

// Stop stops a service unless it is stopped.
func (c *Container) Stop(service string) error {
	if state, err := c.Service(service); state == ServiceInactive || state == ServiceError || err != nil {
		return err
	}
	c.outdateServices()
	return c.pebble.Stop(service)
}

// Restart stops a service and starts it again.
func (c *Container) Restart(service string) error {
	c.outdateServices()
	return c.pebble.Restart(service)
}

// Replan starts the enabled services, and restarts those that run with a
// definition other than the plan's.
func (c *Container) Replan() error {
	c.outdateServices()
	return c.pebble.Replan()
}

// Prefetch reads files that the hook is going to need. Read reports any error.
//
// Deprecated: Read alone takes no longer.
func (c *Container) Prefetch(files ...string) {
	for _, file := range files {
		_, _ = c.Read(file)
	}
}
