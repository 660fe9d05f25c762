// Package sim runs the real charm code in one process, over the in-memory Juju,
// a fake Pebble and a fake OpenSearch, on a virtual clock. Whatever a test does,
// the rig fails it if the charm breaks one of the rules in invariants.go.
//
// The rig never delivers update-status unasked, so nothing can wait for it.
package sim

import (
	"context"
	"crypto/tls"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"opensearch-charm/charm"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
)

// App is the name under which the charm is deployed, unless a test gives another.
const App = "opensearch"

// Epoch is when each run begins.
var Epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// T is the part of testing.T that the rig reports to.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	FailNow()
}

// World is what the charm touches beside Juju and Pebble.
type World struct {
	Now       func() time.Time
	Sleep     func(context.Context, time.Duration) error
	Transport func(*tls.Config) http.RoundTripper
}

// Build makes the charm for one hook.
type Build func(charm.Environment, World) (*charm.Charm, error)

// Rig is one model.
type Rig struct {
	Model  *model.Model
	Search *search.Network
	// Dir is the charm's folder.
	Dir fs.FS
	// Images holds what the resource opensearch-image can name: "2.19", "3.5",
	// "3.5-stock", "3.5-rock", and those that a test adds.
	Images map[string]Image
	// Others runs the hooks of other applications, and returns the exit code.
	Others func(*model.Hook) int
	// Inject decides what goes wrong with each call that a hook makes.
	Inject func(Call) Fault

	// AnyRestart allows a restart that changes nothing, for a test that asks for one.
	AnyRestart bool
	// AnyAbsence allows a restart while another node is missing, for a test that forces one.
	AnyAbsence bool
	// AnyDeparture allows a node to leave with the only copy of a shard.
	AnyDeparture bool
	// AnyClusters allows several clusters, for a test that deploys several mains.
	AnyClusters bool
	// AnyStop allows the charm to stop a node that is neither leaving nor suspended.
	AnyStop bool

	// Effects lists what hooks have changed, such as "opensearch/0 pebble restart
	// opensearch", "opensearch/1 api PUT /_cluster/settings a.key" and
	// "opensearch/1 juju commit". A test may clear it.
	Effects []string
	// Hooks counts the charm's hooks, and SecretGets their calls of secret-get.
	Hooks, SecretGets int

	t       T
	build   Build
	random  *rand.Rand
	now     time.Time
	stirred time.Time
	version int
	apps    []string
	units   []*Unit
	pods    []model.Pod
	current *run
	trace   []string
	// scratch holds the charm's folder of each pod, as far as hooks write to it.
	scratch string

	// suspended says that the suspend option has been used.
	suspended bool
	split     bool
	canaries  []string
	published map[string]bool
	judged    map[string]bool
}

// New returns an empty model. Seed zero gives Juju's documented order, with unit
// 0 as the leader. Call Close when done.
func New(t T, build Build, dir fs.FS, seed uint64) *Rig {
	r := &Rig{t: t, build: build, apps: []string{App}, Dir: dir, Images: images(), now: Epoch, published: map[string]bool{}, judged: map[string]bool{}, canaries: []string{"PRIVATE KEY"}}
	if seed != 0 {
		r.random = rand.New(rand.NewPCG(seed, 0))
	}
	r.scratch = must(os.MkdirTemp("", "sim-"))
	r.Model = model.New(model.Options{Seed: seed, Now: r.Now})
	check(r.Model.SetModelConfig(map[string]string{"update-status-hook-interval": "1h"}))
	r.Search = search.NewNetwork(r.Now)
	r.Search.Before, r.Search.After = r.beforeRequest, r.afterRequest
	return r
}

// Close ends the hooks that still run.
func (r *Rig) Close() {
	for _, u := range r.units {
		u.running.abandon()
	}
	check(os.RemoveAll(r.scratch))
}

// Now is the virtual time.
func (r *Rig) Now() time.Time { return r.now }

// Trace tells all that has happened, for a test that fails.
func (r *Rig) Trace() string { return strings.Join(r.trace, "\n") }

// Note adds a line to the trace.
func (r *Rig) Note(text string) { r.tracef("== %s", text) }

func (r *Rig) tracef(format string, args ...any) {
	r.trace = append(r.trace, r.now.Sub(Epoch).String()+" "+fmt.Sprintf(format, args...))
}

func (r *Rig) effect(u *Unit, to, what string) {
	r.Effects = append(r.Effects, u.Name+" "+to+" "+what)
	r.tracef("%s:   > %s %s", u.Name, to, what)
	r.stir()
}

func (r *Rig) stir() { r.stirred = r.now }

func (r *Rig) pick(n int) int {
	if r.random == nil {
		return 0
	}
	return r.random.IntN(n)
}

// Must ends the test if a call of the model has failed.
func (r *Rig) Must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Errorf("%v", err)
		r.t.FailNow()
	}
}

// step does one thing that is due, and reports whether there was any.
func (r *Rig) step() bool {
	r.syncPods()
	first := r.pick(len(r.pods) + 1)
	for i := range r.pods {
		if r.stepPod(r.pods[(first+i)%len(r.pods)]) {
			return true
		}
	}
	return false
}

func (r *Rig) stepPod(pod model.Pod) bool {
	ours := slices.Contains(r.apps, pod.App)
	if ours {
		if h := r.unitNamed(pod.Unit).running; h != nil {
			due := !r.now.Before(h.wakeAt)
			if due {
				h.proceed()
			}
			return due
		}
	}
	hook, owed := r.Model.Begin(pod.Unit)
	switch {
	case !owed && pod.Finished:
		r.stir()
		check(r.Model.PodGone(pod.Unit))
	case !owed:
		return false
	case ours && hook.Event().Kind != model.UpdateStatus:
		r.begin(r.unitNamed(pod.Unit), hook)
	case !ours && r.Others != nil:
		_ = hook.Finish(r.Others(hook))
	default:
		_ = hook.Finish(0)
	}
	return true
}

// tick lets one second pass.
func (r *Rig) tick() {
	r.now = r.now.Add(time.Second)
	r.syncPods()
	for _, u := range r.units {
		u.tick()
		u.probe()
	}
	r.Search.Tick()
	r.checkClusters()
	for _, u := range r.units {
		u.tickWatcher()
	}
	if r.version != r.Search.Version {
		r.version = r.Search.Version
		r.stir()
	}
}

// Until runs the model until a condition holds, which it tests after each hook
// and each second. It ends the test if that takes two hours.
func (r *Rig) Until(what string, done func() bool) {
	r.t.Helper()
	const maxHooksInASecond = 2000
	for steps, deadline := 0, r.now.Add(2*time.Hour); !done(); steps++ {
		if steps > maxHooksInASecond || r.now.After(deadline) {
			r.Must(fmt.Errorf("waited in vain until %s: %q", what, r.Statuses()))
		}
		// A seed may have agents lag behind their workload.
		if r.random != nil && r.pick(12) == 0 && r.Inject != nil || !r.step() {
			r.tick()
			steps = 0
		}
	}
}

// Run lets time pass.
func (r *Rig) Run(d time.Duration) {
	r.t.Helper()
	end := r.now.Add(d)
	r.Until("the time has passed", func() bool { return !r.now.Before(end) })
}

// Jump moves the clock with nothing happening on the way.
func (r *Rig) Jump(d time.Duration) { r.now = r.now.Add(d) }

// Settle runs the model until nothing has changed for longer than any timer of
// the charm, Pebble or the cluster takes.
func (r *Rig) Settle() {
	r.t.Helper()
	const quiet = 65 * time.Second
	r.stir()
	r.Until("all is quiet", func() bool {
		return r.now.Sub(r.stirred) > quiet && !slices.ContainsFunc(r.units, func(u *Unit) bool {
			return u.running != nil || u.watcher.orders.Every > 0 && r.now.Sub(r.stirred) <= helper.LongestPause+5*time.Second ||
				r.Model.Unit(u.Name).Workload.State == "error"
		})
	})
	r.checkFiles()
}

// Repeat runs each unit's last hook again, and then update-status. It fails the
// test if any of them changes anything.
func (r *Rig) Repeat() {
	r.t.Helper()
	for _, u := range r.Units() {
		// Juju does not retry it for a former leader, so the next hook is no repeat: it ends that pass.
		if u.electionKilled {
			r.Force(u, model.Event{Kind: model.UpdateStatus})
			r.Settle()
		}
	}
	before, statuses := len(r.Effects), r.Statuses()
	r.Note("repeat")
	for _, u := range r.Units() {
		u.RepeatHook()
		r.Force(u, model.Event{Kind: model.UpdateStatus})
	}
	if effects := r.Effects[before:]; len(effects) > 0 {
		r.violate("repeated events had effects: %q", effects)
	}
	if now := r.Statuses(); !slices.Equal(statuses, now) {
		r.violate("repeated events changed the statuses from %q to %q", statuses, now)
	}
}

// Force runs a hook that a unit is not owed, unless it is in one.
func (r *Rig) Force(u *Unit, event model.Event) {
	if hook, err := r.Model.Force(u.Name, event); err == nil {
		r.begin(u, hook)
	}
}
