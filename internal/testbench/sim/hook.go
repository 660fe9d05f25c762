package sim

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"opensearch-charm/charm"
	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/fake/pebble"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/juju"
)

// Call is something that a hook is about to do outside itself.
type Call struct {
	Unit  *Unit
	Event model.Event
	// To is "juju", "pebble" or "api".
	To string
	// What is like "commit", "push /a/file" or "PUT /_cluster/settings".
	What string
	// Changes says that it is no mere read.
	Changes bool
}

// Fault is what goes wrong with a call.
type Fault int

// The faults.
const (
	None Fault = iota
	// Fail makes the call fail with no effect.
	Fail
	// LoseAnswer lets a call of the API take effect, and then fails it.
	LoseAnswer
	// Kill ends the hook before the call.
	Kill
	// Pause lets others run before the call.
	Pause
)

var (
	errInjected = errors.New("injected fault")
	errKilled   = errors.New("the hook was killed")
)

// run is a hook as a coroutine, so that the rig decides what happens while it
// sleeps, and between any two of its calls.
type run struct {
	unit   *Unit
	hook   *model.Hook
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	wakeAt time.Time
	sleeps int
	// absent lists the units whose node has been missing since the hook began.
	absent     []*Unit
	loseAnswer bool
	// wrote says that the hook has something to commit.
	wrote bool
	// deposed says that the unit lost the leadership while the hook ran.
	deposed bool
}

func (r *Rig) begin(u *Unit, hook *model.Hook) {
	h := &run{unit: u, hook: hook, absent: r.absent()}
	u.electionKilled = false
	h.resume, h.stop = iter.Pull(func(yield func(struct{}) bool) {
		h.yield = yield
		defer func() {
			u.running = nil
			if cause := recover(); cause == errKilled { //nolint:errorlint // It is the very value.
				r.tracef("%s: hook is killed", u.Name)
				u.electionKilled = hook.Event().Kind == model.LeaderElected
				hook.Kill()
			} else if cause != nil {
				panic(cause)
			}
		}()
		h.dispatch()
	})
	u.running = h
	r.Hooks++
	u.Hooks++
	r.tracef("%s: %s", u.Name, hook.Event().Name())
	h.proceed()
}

func (h *run) proceed() {
	r := h.unit.rig
	r.current = h
	h.resume()
	r.current = nil
}

func (h *run) abandon() {
	if h != nil {
		h.stop()
	}
}

func (h *run) pause() {
	if !h.yield(struct{}{}) {
		panic(errKilled)
	}
}

func (h *run) dispatch() {
	u, r := h.unit, h.unit.rig
	env := h.hook.Env()
	env["JUJU_CHARM_DIR"] = u.CharmDir()
	parsed := must(juju.ReadHook(func(name string) string { return env[name] }))
	c, err := r.build(charm.Environment{
		Juju: juju.NewClient(parsed, h), Dir: r.Dir,
		Pebble: func(string) (containers.Pebble, error) { return u.Pebble, nil },
	}, World{Now: r.Now, Sleep: h.sleep, Transport: r.Search.Transport})
	if err == nil {
		err = c.Dispatch(context.Background())
		r.checkStatuses(c.Components())
	}
	exit := 0
	if err != nil {
		exit = 1
		h.hook.Stderr(err.Error())
	}
	injected := h.call("juju", "commit", h.wrote) != nil && exit == 0
	if injected {
		check(r.Model.FailNextCommit(u.Name))
	}
	writes, deposed := r.Model.Writes(), h.deposed
	if failure := h.hook.Finish(exit); failure != nil {
		r.tracef("%s: hook fails: %v", u.Name, errors.Join(failure, err))
		r.stir()
		if text := errors.Join(failure, err).Error(); !injected && !deposed && !strings.Contains(text, errInjected.Error()) {
			r.violate("%s failed %s: %s", u.Name, h.hook.Event().Name(), text)
		}
	}
	if r.Model.Writes() != writes {
		r.effect(u, "juju", "commit")
	}
}

// removing reports whether the hook tells its unit that it is being removed.
func (h *run) removing() bool {
	kinds := []model.Kind{model.StorageDetaching, model.RelationDeparted, model.RelationBroken}
	return !h.unit.staying() && slices.Contains(kinds, h.hook.Event().Kind)
}

func (h *run) sleep(_ context.Context, d time.Duration) error {
	if kind := h.hook.Event().Kind; !h.removing() && kind != model.Action {
		h.unit.rig.violate("%s slept in %s", h.unit.Name, kind)
	}
	// A hook that waits for long oversleeps, which spares the test most of its polls.
	h.sleeps++
	h.wakeAt = h.unit.rig.now.Add(d * time.Duration(min(1+h.sleeps/10, 20)))
	h.pause()
	return nil
}

// call asks what goes wrong. A nil run stands for a caller that is no hook.
func (h *run) call(to, what string, changes bool) error {
	if h == nil || h.unit.rig.Inject == nil {
		return nil
	}
	switch h.unit.rig.Inject(Call{Unit: h.unit, Event: h.hook.Event(), To: to, What: what, Changes: changes}) {
	case Fail:
		h.unit.rig.tracef("%s: %s fails", h.unit.Name, what)
		return errInjected
	case LoseAnswer:
		h.loseAnswer = to == "api"
	case Kill:
		panic(errKilled)
	case Pause:
		h.pause()
	case None:
	}
	return nil
}

// Run implements juju.Runner.
func (h *run) Run(tool string, args []string, stdin []byte) (juju.Output, error) {
	r := h.unit.rig
	r.publish(tool, args...)
	if tool == "juju-log" || tool == "status-set" {
		r.tracef("%s:   %s", h.unit.Name, strings.Join(args, " "))
	} else if err := h.call("juju", tool, false); err != nil {
		return juju.Output{}, err
	}
	if tool == "secret-get" {
		r.SecretGets++
		r.tracef("%s:   secret-get %s", h.unit.Name, strings.Join(args, " "))
	}
	stdout, stderr, code := h.hook.Tool(tool, args, stdin)
	if tool == "relation-set" || tool == "state-set" {
		r.publish(tool, string(stdin))
	}
	h.wrote = h.wrote || slices.Contains([]string{"relation-set", "state-set", "secret-add", "secret-set"}, tool)
	return juju.Output{Code: code, Stdout: stdout, Stderr: stderr}, nil
}

func (u *Unit) beforePebble(call pebble.Call) error {
	h := u.rig.current
	if h == nil {
		return nil
	}
	if call.Verb == "exec" {
		u.rig.publish("exec", call.Object)
	}
	if err := h.call("pebble", call.String(), call.Changes); err != nil || u.Pebble.Down || !call.Changes {
		return err
	}
	if call.Object == node.Service && (call.Verb == "stop" || call.Verb == "restart") {
		h.checkTakeDown(call.Verb)
	}
	return nil
}

func (r *Rig) beforeRequest(request *http.Request) error {
	return r.current.call("api", request.Method+" "+request.URL.Path, request.Method != http.MethodGet)
}

func (r *Rig) afterRequest(*http.Request) error {
	h := r.current
	if h == nil {
		return nil
	}
	for _, change := range r.Search.Changes {
		r.effect(h.unit, "api", change)
	}
	r.Search.Changes = slices.Delete(r.Search.Changes, 0, len(r.Search.Changes))
	if h.loseAnswer {
		h.loseAnswer = false
		r.tracef("%s: the answer is lost", h.unit.Name)
		return errInjected
	}
	return nil
}
