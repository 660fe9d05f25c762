package opensearch

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/keystore"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/testbench/fake/pebble"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// story is one run of the simulation. It keeps what the operator wants apart
// from what the charm makes of it.
type story struct {
	*sim.Rig
	verdict *verdict
	image   string

	units    int
	settings map[string]string
	// mistake is a line of the settings option that no node can have.
	mistake string
	knn     bool
	threads string
	heap    string
	secret  string
	suspend string
	// lifetime is that of certificates, if it was set.
	lifetime time.Duration
	indices  []string
	// byHand holds the files of the containers where somebody added to the keystore.
	byHand map[*pebble.Files]bool
}

// What somebody other than the charm sets, which must stay.
const (
	theirKey   = "action.auto_create_index"
	theirEntry = "s3.client.theirs.secret_key"
)

// operation is something that the operator does, or that happens to the units.
// Time passes after it, but the next does not wait for the charm.
type operation struct {
	name string
	do   func(*story)
	wait time.Duration
}

func oneOf[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

// randomOperation takes from kind what the operation is, and from random its details.
func randomOperation(kind, random *rand.Rand) operation {
	op := oneOf(kind, randomChange, randomChange, randomOutage, randomOutageAndRoll, randomAdministration)(kind, random)
	op.wait = time.Duration(oneOf(random, 0, 0, 1, 3, 6, 10, 20, 40)) * time.Second
	return op
}

func wish(name string, edit func(*story)) operation {
	return operation{name: name, do: func(s *story) {
		edit(s)
		s.publish()
	}}
}

func wishSetting(key, value string) operation {
	return wish(fmt.Sprintf("set %s to %q", key, value), func(s *story) { s.settings[key] = value })
}

func randomChange(kind, random *rand.Rand) operation {
	number := oneOf(random, "", "2", "3")
	key := oneOf(kind, dynamicKey, dynamicKey, undefaultedKey, staticKey, staticKey)
	one := wishSetting(key, number)
	mistake := oneOf(random, "", "no.such.key: 1", "cluster.max_shards_per_node: many", "http.max_content_length: much", "a: [")
	heap := oneOf(random, "", "512m")
	return oneOf(kind, one, one, one,
		wish(fmt.Sprintf("add the line %q", mistake), func(s *story) { s.mistake = mistake }),
		wish(fmt.Sprintf("toggle k-NN, with threads %q", number), func(s *story) { s.knn, s.threads = !s.knn, number }),
		wish(fmt.Sprintf("set heap_size to %q", heap), func(s *story) { s.heap = heap }),
		wish(fmt.Sprintf("set the secret to %q", number), func(s *story) { s.secret = number }),
	)
}

// onUnit makes an operation on a unit, or on the highest if there are fewer.
func onUnit(name string, ordinal int, do func(*story, *sim.Unit)) operation {
	return operation{name: fmt.Sprint(name, " ", ordinal), do: func(s *story) {
		if units := s.Units(); len(units) > 0 {
			do(s, units[min(ordinal, len(units)-1)])
		}
	}}
}

func randomOutage(kind, random *rand.Rand) operation {
	outages := map[string]func(*sim.Unit){
		"kill the process of":   (*sim.Unit).KillProcess,
		"kill the container of": (*sim.Unit).KillContainer,
		"delete the pod of":     (*sim.Unit).DeletePod,
		"lose the pod of":       (*sim.Unit).LosePod,
		"kill the watcher of":   (*sim.Unit).KillWatcher,
		"freeze or thaw": func(u *sim.Unit) {
			if u.Node != nil {
				u.Node.Frozen = !u.Node.Frozen
			}
		},
		"hold down or release": func(u *sim.Unit) {
			if u.Held = !u.Held; u.Held {
				u.KillContainer()
			}
		},
	}
	name := oneOf(kind, slices.Sorted(maps.Keys(outages))...)
	if random.IntN(4) > 0 {
		return onUnit(name, random.IntN(3), func(_ *story, u *sim.Unit) { outages[name](u) })
	}
	return operation{name: name + " all", do: func(s *story) {
		for _, u := range s.Units() {
			outages[name](u)
		}
	}}
}

// randomOutageAndRoll asks for a restart of every node just as one has failed.
func randomOutageAndRoll(kind, random *rand.Rand) operation {
	outage, roll := randomOutage(kind, random), wishSetting(staticKey, fmt.Sprint(10+random.IntN(90)))
	return operation{name: outage.name + ", and " + roll.name, do: func(s *story) {
		outage.do(s)
		roll.do(s)
	}}
}

func randomAdministration(kind, random *rand.Rand) operation {
	ordinal, units, suspend := random.IntN(3), 1+random.IntN(4), oneOf(random, "", "0", "1", "0,1")
	scale := operation{name: fmt.Sprint("scale to ", units), do: func(s *story) {
		s.units = units
		s.resumeLeavers()
		s.Scale(units)
	}}
	elect := onUnit("elect", ordinal, func(s *story, u *sim.Unit) {
		if s.Model.Unit(u.Name).Life == "alive" {
			s.Elect(u)
		}
	})
	// Fewer units than before could not have a quorum.
	stop := operation{name: "scale to zero and back", do: func(s *story) {
		if len(s.Units()) == s.units {
			s.Scale(0)
			s.Until("all units have gone", func() bool { return len(s.Units()) == 0 })
			s.Scale(s.units)
			// Juju tells a unit of no storage that goes before it was attached.
			s.Until("all units have their storage", func() bool {
				return !slices.ContainsFunc(s.Units(), func(u *sim.Unit) bool { return s.Model.Unit(u.Name).Busy })
			})
		}
	}}
	return oneOf(kind, scale, scale, scale, stop, elect, elect,
		operation{name: fmt.Sprintf("suspend %q", suspend), do: func(s *story) {
			s.suspend = suspend
			s.Config("suspend", suspend)
			s.resumeLeavers()
		}},
		onUnit("restart the agent of", ordinal, func(_ *story, u *sim.Unit) { u.RestartAgent() }),
		onUnit("repeat the last event of", ordinal, func(_ *story, u *sim.Unit) { u.RepeatHook() }),
		operation{name: "run restart", do: func(s *story) {
			s.AnyRestart = true
			_, _ = s.Model.RunAction(sim.App+"/leader", "restart", nil)
		}},
		operation{name: "run set-password", do: func(s *story) { _, _ = s.Model.RunAction(sim.App+"/leader", "set-password", nil) }},
		operation{name: "run rotate-ca", do: func(s *story) {
			_, _ = s.Model.RunAction(sim.App+"/leader", "rotate-ca", map[string]any{"grace": fmt.Sprint(ordinal*5, "s")})
		}},
		operation{name: "change certificate_lifetime", do: func(s *story) {
			s.lifetime = time.Duration(units) * 24 * time.Hour
			s.Config("certificate_lifetime", fmt.Sprint(units, "d"))
		}},
		onUnit("add to the keystore of", ordinal, (*story).addByHand),
	)
}

// addByHand does what opensearch-keystore would. It keeps out of a hook's way,
// since of two who rewrite a file at once only one can win.
func (s *story) addByHand(u *sim.Unit) {
	if u.Node == nil || u.InHook() {
		return
	}
	entries, err := s.Search.ReadKeystore(u.Machine)
	s.Must(err)
	entries[theirEntry], entries["s3.client.theirs.access_key"] = []byte("theirs"), []byte("theirs")
	file, err := keystore.Encode(entries)
	s.Must(cmp.Or(err, u.Pebble.Files.Write(u.Machine.ConfigDir+"/"+keystoreFile, file, u.Machine.User, 0o600)))
	s.byHand[u.Pebble.Files] = true
}

// resumeLeavers keeps the operator from removing a suspended unit. Its hook cannot
// see the option change, so it would leave undrained, as the operator has asked.
func (s *story) resumeLeavers() {
	if strings.Contains(s.suspend, "1") && (s.units == 1 || s.Model.Unit(s.Unit(1).Name).Life == "dying") {
		s.suspend = ""
		s.Config("suspend", "")
	}
}

// publish gives Juju what the operator wants.
func (s *story) publish() {
	lines := []string{s.mistake}
	for _, key := range slices.Sorted(maps.Keys(s.settings)) {
		if s.settings[key] != "" {
			lines = append(lines, key+": "+s.settings[key])
		}
	}
	plugins := ""
	if s.knn && s.threads != "" {
		plugins = "knn: {index_threads: " + s.threads + "}"
	}
	s.Config("settings", strings.Join(lines, "\n"), "plugins", plugins, "plugin_opensearch_knn", strconv.FormatBool(s.knn), "heap_size", s.heap)
	entries := "{}"
	if s.secret != "" {
		entries = s3Keys("canary-" + s.secret)
	}
	s.Must(s.Model.UpdateSecret("keys", map[string]string{"settings": entries}))
}

// fill gives a cluster that is new its data.
func (s *story) fill() {
	if c := s.Cluster(); c != nil && s.indices == nil && c.Manager.Secured() {
		s.indices = []string{"single", "double"}
		c.Create(search.Index{Name: "single", Shards: 3})
		c.Create(search.Index{Name: "double", Shards: 2, Replicas: 1})
		c.Persistent[theirKey] = setting.Text("false")
	}
}

// heal ends the faults, and then corrects the operator's mistake, which until then
// must be named and keep no node down.
func (s *story) heal() {
	s.Note("heal")
	s.Inject = nil
	for i := range 5 {
		u := s.Unit(i)
		if u.Held = false; u.Node != nil {
			u.Node.Frozen, u.Node.DiskPercent = false, 0
		}
	}
	s.Config("suspend", "")
	s.Settle()
	if s.mistake != "" {
		if s.whole() && !harmless(s.mistake) && !strings.HasPrefix(s.Leader().Status(), "blocked") {
			s.verdict.Errorf("with the line %q, the leader is %q", s.mistake, s.Leader().Status())
		}
		s.mistake = ""
		s.publish()
		s.Settle()
	}
	retryAfterKills(s.Rig, sim.App)
}

// retryAfterKills runs the restart action if the charm has taken the story's kills
// for the kernel's, and so gone back to the last inputs that booted.
func retryAfterKills(r *sim.Rig, app string) {
	if strings.Contains(strings.Join(r.Statuses(), "\n"), helper.KilledTwice) {
		r.AnyRestart = true
		r.Action(r.LeaderOf(app), "restart", nil)
		r.Settle()
	}
}

// whole checks that all units are in one cluster.
func (s *story) whole() bool {
	c := s.Cluster()
	whole := c != nil && len(c.Members) == s.units && len(s.Units()) == s.units
	if !whole {
		s.verdict.Errorf("%d units are not one cluster of %d: %q", len(s.Units()), s.units, s.Statuses())
	}
	return whole
}

// renew lets most of the certificates' life pass, with no event to prompt the charm.
func (s *story) renew() {
	s.Note("renew")
	s.AnyRestart = false
	s.Jump(s.lifetime * 5 / 6)
	s.Settle()
	if !s.whole() {
		return
	}
	for _, node := range s.Cluster().Members {
		for _, layer := range []string{"transport", "http"} {
			if left := node.Certificate(layer).NotAfter.Sub(s.Now()); left < s.lifetime/2 {
				s.verdict.Errorf("the %s certificate of %s has %v left", layer, node.Name, left)
			}
		}
	}
}

// judge compares what is in force with what the operator wants.
func (s *story) judge() {
	expect := func(what string, got, wanted any) {
		if fmt.Sprint(got) != fmt.Sprint(wanted) {
			s.verdict.Errorf("%s is %q, not %q", what, fmt.Sprint(got), fmt.Sprint(wanted))
		}
	}
	fine := regexp.MustCompile(`^active($|: .*(health is yellow|cleared settings))`)
	for _, status := range s.Statuses() {
		if !fine.MatchString(status) {
			s.verdict.Errorf("a unit ends as %q", status)
		}
	}
	if !s.whole() {
		return
	}
	c := s.Cluster()
	for _, u := range s.Units() {
		entries, err := s.Search.ReadKeystore(u.Machine)
		s.Must(err)
		expect("the presence of another's entry on "+u.Name, entries[theirEntry] != nil, s.byHand[u.Pebble.Files])
	}
	for _, name := range s.indices {
		expect("the presence of index "+name, c.Indices[name] != nil, true)
	}
	expect("health", c.Health().Status, map[bool]string{false: "green", true: "yellow"}[s.units == 1 && s.indices != nil])
	expect("the list of voting exclusions", c.Excluded, []string{})
	admin, err := s.Model.Secret(adminLabel)
	s.Must(err)
	expect("the admin's login", c.Login("admin", admin.Content["password"]), true)
	s.Canary(admin.Content["password"])

	wanted := map[string]string{
		dynamicKey: cmp.Or(s.settings[dynamicKey], "65535"), staticKey: cmp.Or(s.settings[staticKey], "10000"),
		undefaultedKey: s.settings[undefaultedKey], "cluster.max_shards_per_node": "1000", "http.max_content_length": "100mb",
		cluster.AllocationKey: "all", cluster.ExclusionKey: "",
	}
	if s.indices != nil {
		wanted[theirKey] = "false"
	}
	if s.knn {
		wanted["knn.algo_param.index_thread_qty"] = cmp.Or(s.threads, "1")
	}
	if s.image == "2.19" {
		wanted[knnKey] = strconv.FormatBool(s.knn)
	}
	for _, node := range c.Members {
		for key, value := range wanted {
			expect(key+" on "+node.Name, node.Effective(key), value)
		}
		expect("the refusal of requests by "+node.Name, node.RefusesRequests(), false)
		expect("the heap of "+node.Name, fmt.Sprint(node.HeapMiB, "m"), cmp.Or(s.heap, "1024m"))
		expect("k-NN's presence on "+node.Name, slices.Contains(node.Plugins, search.KNN), s.knn || s.image == "2.19")
		expect("the secret of "+node.Name, strings.TrimPrefix(string(node.Keystore[secretKey]), "canary-"), s.secret)
	}
}

// verdict collects what a story finds wrong.
type verdict struct{ faults []string }

func (*verdict) Helper() {}

func (v *verdict) Errorf(format string, args ...any) {
	v.faults = append(v.faults, fmt.Sprintf(format, args...))
}

func (v *verdict) FailNow() { panic(v) }

// plot is all that decides a story.
type plot struct {
	seed  uint64
	image string
	units int
	// empty leaves the cluster without data, whose recovery holds back any restart.
	empty      bool
	operations []operation
	// inject returns the faults of the story's hooks. It may be nil.
	inject func() func(sim.Call) sim.Fault
}

func (p plot) String() string {
	lines := []string{fmt.Sprintf("deploy %d units of %s, with data: %t, with faults: %t", p.units, p.image, !p.empty, p.inject != nil)}
	for _, op := range p.operations {
		lines = append(lines, fmt.Sprintf("%s, and wait %v", op.name, op.wait))
	}
	return strings.Join(lines, "\n")
}

// play returns what went wrong, and the rig's trace if anything did.
func (p plot) play() (faults []string, trace string) {
	s := &story{verdict: &verdict{}, image: p.image, units: p.units, settings: map[string]string{}, knn: true, byHand: map[*pebble.Files]bool{}}
	s.Rig = sim.New(s.verdict, buildIn, charmFiles(), p.seed)
	defer func() {
		s.Close()
		if cause := recover(); cause != nil && cause != s.verdict {
			panic(fmt.Sprintf("%v in seed %d", cause, p.seed))
		}
		if faults = s.verdict.faults; len(faults) > 0 {
			trace = s.Trace()
		}
	}()
	image := s.Images[p.image]
	image.Plugins = []string{search.KNN, search.Security, search.S3}
	s.Images[p.image] = image
	s.Canary("canary-")
	s.Deploy(p.image, model.DeployOptions{Units: p.units})
	uri, err := s.Model.AddSecret("keys", map[string]string{"settings": "{}"})
	s.Must(cmp.Or(err, s.Model.GrantSecret("keys", sim.App)))
	s.Config("secure_settings", uri)
	if p.inject != nil {
		s.Inject = p.inject()
	}
	for _, op := range p.operations {
		s.Note(op.name)
		op.do(s)
		end := s.Now().Add(op.wait)
		s.Until("the time has passed", func() bool {
			if !p.empty {
				s.fill()
			}
			return !s.Now().Before(end)
		})
	}
	s.heal()
	s.judge()
	for _, u := range s.Units() {
		if s.byHand[u.Pebble.Files] {
			// No event tells of that change, which the next pass takes note of.
			s.Force(u, model.Event{Kind: model.UpdateStatus})
		}
	}
	s.Repeat()
	if s.lifetime > 0 {
		s.renew()
	}
	return nil, ""
}
