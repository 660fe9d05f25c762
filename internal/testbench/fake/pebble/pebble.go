// Package pebble is a container's Pebble in memory, for tests. It runs nothing:
// its caller says what services and commands do. It is not safe for concurrent use.
package pebble

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"opensearch-charm/containers"
)

// Call is one use of the API.
type Call struct {
	// Verb is like "push" or "restart", and Object a path, a name or a command line.
	Verb, Object string
	// Changes says that the call is no mere read.
	Changes bool
}

func (c Call) String() string { return c.Verb + " " + c.Object }

// Pebble is one run of a container. A container that restarts is a new Pebble,
// with the same volumes mounted.
type Pebble struct {
	Files *Files
	// Down makes every call fail with containers.ErrUnreachable.
	Down bool
	// FailingChecks names the checks that are down. The others pass.
	FailingChecks map[string]bool
	// Changes lists the calls that changed something, oldest first.
	Changes []Call

	// Before is asked about each call, and fails it by returning an error.
	Before func(Call) error
	// OnChange tells of each call that has changed something.
	OnChange func(Call)
	// OnStart and OnStop tell of a service's process.
	OnStart func(name string, service containers.Service)
	OnStop  func(name string)
	// OnExec runs a command. With none, no program is found.
	OnExec   func(containers.Command) ([]byte, error)
	OnNotify func(key string)

	plan    containers.Layer
	states  map[string]containers.ServiceState
	started map[string]containers.Service
}

var _ containers.Pebble = (*Pebble)(nil)

// New returns a Pebble that answers, with no files and an empty plan.
func New() *Pebble {
	return &Pebble{
		Files: NewFiles(), FailingChecks: map[string]bool{},
		plan:   containers.Layer{Services: map[string]containers.Service{}, Checks: map[string]containers.Check{}, LogTargets: map[string]containers.LogTarget{}},
		states: map[string]containers.ServiceState{}, started: map[string]containers.Service{},
	}
}

func (p *Pebble) do(call Call, work func() error) error {
	var err error
	if p.Before != nil && !p.Down {
		err = p.Before(call)
	}
	if p.Down {
		err = containers.ErrUnreachable
	}
	if err == nil {
		err = work()
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", call, err)
	}
	if call.Changes {
		p.Changes = append(p.Changes, call)
		if p.OnChange != nil {
			p.OnChange(call)
		}
	}
	return nil
}

func read[T any](p *Pebble, verb, object string, work func(string) (T, error)) (T, error) {
	var value T
	err := p.do(Call{Verb: verb, Object: object}, func() (err error) {
		value, err = work(object)
		return err
	})
	return value, err
}

func orRoot(owner *containers.Owner) containers.Owner {
	if owner == nil {
		return containers.Owner{}
	}
	return *owner
}

// Ping implements containers.Pebble.
func (p *Pebble) Ping() error {
	return p.do(Call{Verb: "ping", Object: "Pebble"}, func() error { return nil })
}

// Stat implements containers.Pebble.
func (p *Pebble) Stat(path string) (containers.FileInfo, error) {
	return read(p, "stat", path, p.Files.Stat)
}

// List implements containers.Pebble.
func (p *Pebble) List(dir string) ([]containers.FileInfo, error) {
	return read(p, "list", dir, p.Files.List)
}

// Pull implements containers.Pebble.
func (p *Pebble) Pull(path string, to io.Writer) error {
	content, err := read(p, "pull", path, p.Files.Read)
	if err == nil {
		_, err = to.Write(content)
	}
	return err
}

// Push implements containers.Pebble.
func (p *Pebble) Push(path string, from io.Reader, owner *containers.Owner, mode fs.FileMode) error {
	return p.do(Call{"push", path, true}, func() error {
		content, err := io.ReadAll(from)
		if err != nil {
			return err
		}
		return p.Files.Write(path, content, orRoot(owner), mode)
	})
}

// MakeDir implements containers.Pebble.
func (p *Pebble) MakeDir(path string, owner *containers.Owner, mode fs.FileMode) error {
	return p.do(Call{"mkdir", path, true}, func() error { return p.Files.MakeDir(path, orRoot(owner), mode) })
}

// Remove implements containers.Pebble.
func (p *Pebble) Remove(path string) error {
	return p.do(Call{"remove", path, true}, func() error {
		p.Files.Remove(path)
		return nil
	})
}

// Plan implements containers.Pebble.
func (p *Pebble) Plan() (containers.Layer, error) {
	return read(p, "get", "plan", func(string) (containers.Layer, error) {
		return containers.Layer{Services: maps.Clone(p.plan.Services), Checks: maps.Clone(p.plan.Checks), LogTargets: maps.Clone(p.plan.LogTargets)}, nil
	})
}

// AddLayer implements containers.Pebble.
func (p *Pebble) AddLayer(label string, layer containers.Layer) error {
	return p.do(Call{"add-layer", label, true}, func() error {
		for name, service := range layer.Services {
			if service.Command == "" {
				return fmt.Errorf(`plan must define "command" for service %q`, name)
			}
		}
		for name := range layer.Services {
			p.states[name] = p.State(name)
		}
		maps.Copy(p.plan.Services, layer.Services)
		maps.Copy(p.plan.Checks, layer.Checks)
		maps.Copy(p.plan.LogTargets, layer.LogTargets)
		return nil
	})
}

// Services implements containers.Pebble.
func (p *Pebble) Services() (map[string]containers.ServiceState, error) {
	return read(p, "get", "services", func(string) (map[string]containers.ServiceState, error) { return maps.Clone(p.states), nil })
}

// CheckUp implements containers.Pebble.
func (p *Pebble) CheckUp(check string) (bool, error) {
	return read(p, "check", check, func(string) (bool, error) {
		_, planned := p.plan.Checks[check]
		return planned && !p.FailingChecks[check], nil
	})
}

// Start implements containers.Pebble.
func (p *Pebble) Start(service string) error { return p.control("start", service, p.start) }

// Stop implements containers.Pebble.
func (p *Pebble) Stop(service string) error { return p.control("stop", service, p.stop) }

// Restart implements containers.Pebble.
func (p *Pebble) Restart(service string) error { return p.control("restart", service, p.stop, p.start) }

func (p *Pebble) control(verb, name string, steps ...func(string)) error {
	return p.do(Call{verb, name, true}, func() error {
		if _, planned := p.plan.Services[name]; !planned {
			return fmt.Errorf("service %q does not exist", name)
		}
		for _, step := range steps {
			step(name)
		}
		if verb != "stop" && p.State(name) == containers.ServiceInactive {
			return fmt.Errorf("cannot start service %q: no such file or directory", name)
		}
		return nil
	})
}

// Replan implements containers.Pebble. It counts as a change only if it starts
// a service.
func (p *Pebble) Replan() error {
	var due []string
	for _, name := range slices.Sorted(maps.Keys(p.plan.Services)) {
		service, active := p.plan.Services[name], p.State(name) == containers.ServiceActive
		if active && !reflect.DeepEqual(service, p.started[name]) || !active && service.Startup == "enabled" {
			due = append(due, name)
		}
	}
	return p.do(Call{"replan", strings.Join(due, " "), len(due) > 0}, func() error {
		for _, name := range due {
			p.stop(name)
			p.start(name)
		}
		return nil
	})
}

func (p *Pebble) start(name string) {
	if p.State(name) == containers.ServiceActive {
		return
	}
	p.states[name], p.started[name] = containers.ServiceActive, p.plan.Services[name]
	if p.OnStart != nil {
		p.OnStart(name, p.plan.Services[name])
	}
}

func (p *Pebble) stop(name string) {
	active := p.State(name) == containers.ServiceActive
	p.states[name] = containers.ServiceInactive
	if active && p.OnStop != nil {
		p.OnStop(name)
	}
}

// State returns the state of a service.
func (p *Pebble) State(service string) containers.ServiceState {
	if state, ok := p.states[service]; ok {
		return state
	}
	return containers.ServiceInactive
}

// Exit says that a service's process has ended by itself. It waits in backoff
// until Retry.
func (p *Pebble) Exit(service string) {
	if p.State(service) == containers.ServiceActive {
		p.states[service] = containers.ServiceBackoff
	}
}

// NotFound says, within OnStart, that a service's program is missing. That fails
// the start, and Pebble does not try again.
func (p *Pebble) NotFound(service string) { p.states[service] = containers.ServiceInactive }

// Retry ends the backoff of a service.
func (p *Pebble) Retry(service string) {
	if p.State(service) == containers.ServiceBackoff {
		p.start(service)
	}
}

// Exec implements containers.Pebble.
func (p *Pebble) Exec(_ context.Context, command containers.Command) (stdout []byte, err error) {
	err = p.do(Call{"exec", strings.Join(command.Args, " "), true}, func() (err error) {
		if p.OnExec == nil {
			return fmt.Errorf("cannot find executable %q", command.Args[0])
		}
		stdout, err = p.OnExec(command)
		return err
	})
	return stdout, err
}

// Notify implements containers.Pebble.
func (p *Pebble) Notify(key string) error {
	return p.do(Call{"notify", key, true}, func() error {
		if p.OnNotify != nil {
			p.OnNotify(key)
		}
		return nil
	})
}

// HasChecks reports whether the plan has any check.
func (p *Pebble) HasChecks() bool { return len(p.plan.Checks) > 0 }
