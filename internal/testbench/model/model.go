// Package model is Juju 3.6's controller and unit agents for Kubernetes
// sidecar charms, in memory. It starts no process and keeps no timer: its
// caller runs the hooks, tells it what Pebble and the pods do, and supplies the
// clock. The same seed and the same calls give the same run.
//
//	m := model.New(model.Options{Seed: 7, Now: clock})
//	charm, _ := model.ReadCharm(os.DirFS("."))
//	_ = m.Deploy("db", charm, model.DeployOptions{Units: 3})
//	_ = m.Settle(func(h *model.Hook) int {
//		stdout, stderr, code := h.Tool("is-leader", []string{"--format=json"}, nil)
//		...
//		return 0
//	})
//
// [Model.Settle] and [Model.Step] are loops over [Model.Begin], [Hook.Finish]
// and [Model.PodGone], which a caller can use to interleave units itself.
// All methods are safe for concurrent use, and return copies.
package model

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Options configures a model. The zero value is usable.
type Options struct {
	// Name is the model's name, "local" by default.
	Name string
	// Seed decides whatever Juju leaves open: hook order, the leader, jitter.
	// Zero picks the documented order and the lowest unit, with no jitter.
	Seed uint64
	// Now is the clock. By default time stands still.
	Now func() time.Time
	// Network holds the addresses of pods and Services, 10.1.0.0/16 by default.
	// Its first address is the controller's.
	Network netip.Prefix
	// FetchResource brings a resource into a pod, given the value that it was
	// attached with, and returns the path for resource-get to print. By default
	// that is the value. It must not call the model.
	FetchResource func(pod Pod, name, value string) (string, error)
}

// Model is one Juju model with its applications and their unit agents.
type Model struct {
	mu      sync.Mutex
	opts    Options
	rand    *rand.Rand
	uuid    string
	changed chan struct{}
	juju4   bool
	dying   bool

	apps      map[string]*application
	relations map[int]*relation
	secrets   map[string]*secret
	tasks     []*Task
	log       []LogEntry
	history   map[string][]HistoryEntry
	hooks     map[string][]Event

	updateStatusInterval time.Duration
	retryHooks           bool
	countsUnavailable    bool

	lastAddress  netip.Addr
	nextRelation int
	nextStorage  int
	serial       int
	writes       int
}

// New returns an empty model.
func New(opts Options) *Model {
	opts.Name = cmp.Or(opts.Name, "local")
	if opts.Now == nil {
		opts.Now = func() time.Time { return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC) }
	}
	if !opts.Network.IsValid() {
		opts.Network = netip.MustParsePrefix("10.1.0.0/16")
	}
	m := &Model{
		opts:                 opts,
		rand:                 rand.New(rand.NewPCG(opts.Seed, 0)),
		changed:              make(chan struct{}),
		apps:                 map[string]*application{},
		relations:            map[int]*relation{},
		secrets:              map[string]*secret{},
		history:              map[string][]HistoryEntry{},
		hooks:                map[string][]Event{},
		updateStatusInterval: 5 * time.Minute,
		retryHooks:           true,
	}
	m.lastAddress = m.controllerAddress()
	m.uuid = fmt.Sprintf("%s-%s-4%s-8%s-%s", m.hex(8), m.hex(4), m.hex(3), m.hex(3), m.hex(12))
	return m
}

// Name returns the model's name.
func (m *Model) Name() string { return m.opts.Name }

// UUID returns the model's UUID.
func (m *Model) UUID() string { return m.uuid }

// Changed returns a channel that is closed at the next change that may owe a
// unit a hook. Take it before looking, then wait on it and on [Model.NextTimer].
func (m *Model) Changed() <-chan struct{} {
	defer m.read()()
	return m.changed
}

// Writes counts the changes that hooks have committed to bags, secrets, unit
// state, leader settings and ports. Writing what is already there does not
// count, and neither does a status.
func (m *Model) Writes() int {
	defer m.read()()
	return m.writes
}

// read locks the model and returns the function that unlocks it.
func (m *Model) read() func() {
	m.mu.Lock()
	return m.mu.Unlock
}

// change is read for operations that may give the controller work to do.
func (m *Model) change() func() {
	m.mu.Lock()
	return func() {
		defer m.mu.Unlock()
		m.advance()
	}
}

// advance does the controller's background work, and wakes the waiters.
func (m *Model) advance() {
	for _, app := range inOrder(m.apps) {
		m.buryUnits(app)
		m.scale(app)
		m.chooseLeader(app)
		m.roll(app)
	}
	m.collectRelations()
	m.collectApplications()
	close(m.changed)
	m.changed = make(chan struct{})
}

func (m *Model) now() time.Time { return m.opts.Now() }

// next returns a number that the model has not used before.
func (m *Model) next() int {
	m.serial++
	return m.serial
}

// pick chooses one of n things that Juju may take in any order.
func (m *Model) pick(n int) int {
	if m.opts.Seed == 0 || n == 1 {
		return 0
	}
	return m.rand.IntN(n)
}

// jitter varies d by up to a fifth either way.
func (m *Model) jitter(d time.Duration) time.Duration {
	if m.opts.Seed == 0 {
		return d
	}
	return time.Duration(float64(d) * (0.8 + 0.4*m.rand.Float64()))
}

func (m *Model) hex(n int) string { return m.randomText(n, "0123456789abcdef") }

func (m *Model) randomText(n int, alphabet string) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[m.rand.IntN(len(alphabet))]
	}
	return string(text)
}

// inOrder ranges over a map by key, which keeps runs reproducible. The loop may
// delete entries.
func inOrder[K cmp.Ordered, V any](entries map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range sortedKeys(entries) {
			if value, ok := entries[key]; ok && !yield(key, value) {
				return
			}
		}
	}
}

// sortedKeys never returns nil, so that JSON shows an empty list.
func sortedKeys[K cmp.Ordered, V any](entries map[K]V) []K {
	keys := slices.AppendSeq(make([]K, 0, len(entries)), maps.Keys(entries))
	slices.Sort(keys)
	return keys
}

// copyOf is maps.Clone with a writable result for a nil map.
func copyOf[K comparable, V any](entries map[K]V) map[K]V {
	result := make(map[K]V, len(entries))
	maps.Copy(result, entries)
	return result
}
