package opensearch

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/sim"
)

// TestMain keeps the collector from running every few hooks, which would take a
// third of the time: a rig makes much garbage and keeps little. The ballast is
// never touched, so it takes no memory. Benchmarks go without.
func TestMain(m *testing.M) {
	var ballast []byte
	if flag.Parse(); flag.Lookup("test.bench").Value.String() == "" {
		ballast = make([]byte, 128<<20)
	}
	m.Run()
	runtime.KeepAlive(ballast)
}

func fromEnv(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	if os.Getenv(name) == "" {
		return fallback
	}
	number, err := strconv.ParseUint(os.Getenv(name), 10, 64)
	require.NoError(t, err, name)
	return number
}

// TestSimulation plays random stories. SIM_SEEDS says how many, SIM_FIRST with
// which seed they start, and SIM_TRACE asks for all that happened in one that fails.
// With -failfast it ends at the first of those, and does not shrink it.
func TestSimulation(t *testing.T) {
	maxFailures, shrink := uint64(5), shrink
	if flag.Lookup("test.failfast").Value.String() == "true" {
		maxFailures, shrink = 1, func(p plot, faults []string, trace string) (plot, []string, string) { return p, faults, trace }
	}
	first := fromEnv(t, "SIM_FIRST", 1)
	end := first + fromEnv(t, "SIM_SEEDS", 200)
	var (
		played, failures atomic.Uint64
		workers          sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := first + played.Add(1) - 1; seed < end && failures.Load() < maxFailures; seed = first + played.Add(1) - 1 {
				p := randomPlot(seed)
				if faults, trace := p.play(); len(faults) > 0 {
					failures.Add(1)
					t.Errorf("SIM_FIRST=%d SIM_SEEDS=1 fails:\n%s", seed, describeFailure(shrink(p, faults, trace)))
				}
			}
		})
	}
	workers.Wait()
}

func describeFailure(p plot, faults []string, trace string) string {
	if os.Getenv("SIM_TRACE") == "" {
		trace = ""
	}
	return fmt.Sprintf("%v\n=> %s\n%s", p, strings.Join(faults, "\n=> "), trace)
}

func idle(d time.Duration) operation {
	return operation{name: "do nothing", do: func(*story) {}, wait: d}
}

func randomPlot(seed uint64) plot {
	random := rand.New(rand.NewPCG(seed, 1))
	p := plot{seed: seed, image: oneOf(random, "2.19", "3.5"), units: oneOf(random, 1, 2, 3, 3), empty: random.IntN(4) == 0}
	if random.IntN(2) == 0 {
		// The nodes boot with it.
		p.operations = append(p.operations, wishSetting(dynamicKey, "4"))
	}
	if random.IntN(4) > 0 {
		// The others are hit while the cluster forms.
		p.operations = append(p.operations, idle(30*time.Second))
	}
	// Most stories keep to a few kinds of operation, so that one often meets what an
	// earlier one has left: a key is dropped that a node booted with.
	kinds := oneOf[uint64](random, 2, 3, 4, 100)
	for range 2 + random.IntN(7) {
		p.operations = append(p.operations, randomOperation(rand.New(rand.NewPCG(seed, 3+random.Uint64N(kinds))), random))
	}
	if mistakes := rand.New(rand.NewPCG(seed, 0)); mistakes.IntN(3) == 0 {
		for range 1 + mistakes.IntN(2) {
			p.operations = slices.Insert(p.operations, mistakes.IntN(len(p.operations)+1), randomMistake(mistakes))
		}
	}
	if rarity := oneOf(random, 0, 20, 60); rarity > 0 {
		p.inject = func() func(sim.Call) sim.Fault { return randomFaults(rand.New(rand.NewPCG(seed, 2)), rarity) }
		// What hits the last hooks is covered up by no later event.
		p.operations = append(p.operations, idle(oneOf(random, 0, 10*time.Second, 30*time.Second)))
	}
	return p
}

// randomFaults hits about one in so many of the calls that change something,
// fewer of the reads, and more of the pings and notices.
func randomFaults(random *rand.Rand, rarity int) func(sim.Call) sim.Fault {
	// missed holds the units whose last ping or notice has failed.
	missed := map[*sim.Unit]bool{}
	return func(call sim.Call) sim.Fault {
		odds, knock := rarity, call.What == "ping Pebble" || strings.HasPrefix(call.What, "notify")
		if knock && missed[call.Unit] {
			// With no way to reach a container that lives, no charm could be woken.
			delete(missed, call.Unit)
			return sim.None
		}
		if knock {
			odds /= 4
		} else if !call.Changes && call.To != "api" {
			odds *= 20
		}
		switch {
		case call.Changes && random.IntN(4) == 0, call.To == "api" && random.IntN(8) == 0:
			return sim.Pause
		case random.IntN(odds) > 0:
			return sim.None
		}
		fault := oneOf(random, sim.Fail, sim.Fail, sim.Kill, sim.LoseAnswer)
		if knock && fault == sim.Fail {
			missed[call.Unit] = true
		}
		return fault
	}
}

// shrink drops the faults and operations that a plot does not need to fail.
func shrink(p plot, faults []string, trace string) (plot, []string, string) {
	try := func(smaller plot) bool {
		found, story := smaller.play()
		if len(found) > 0 {
			p, faults, trace = smaller, found, story
		}
		return len(found) > 0
	}
	for shrunk := true; shrunk; {
		calm := p
		calm.inject = nil
		shrunk = p.inject != nil && try(calm)
		for i := len(p.operations) - 1; i >= 0; i-- {
			shorter := p
			shorter.operations = slices.Delete(slices.Clone(p.operations), i, i+1)
			shrunk = try(shorter) || shrunk
		}
	}
	return p, faults, trace
}

// TestHookKilledAtEachEffect plays each scenario once for every change that its
// hooks make, and kills the hook just before that one.
func TestHookKilledAtEachEffect(t *testing.T) {
	change := func(edit func(*story)) func(*story) { return wish("", edit).do }
	for name, scenario := range map[string]struct {
		units int
		do    func(*story)
	}{
		"deploy":      {units: 2},
		"live change": {1, change(func(s *story) { s.settings[dynamicKey], s.secret, s.knn = "2", "2", false })},
		"roll":        {2, change(func(s *story) { s.settings[staticKey] = "2" })},
		"failed boot": {1, change(func(s *story) { s.mistake = "http.max_content_length: much" })},
		"scale down": {3, func(s *story) {
			s.units = 1
			s.Scale(1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for victim, calls := 1, 1; victim <= calls; victim++ {
				var killed string
				calls = 0
				arm := operation{name: name, wait: time.Minute, do: func(s *story) {
					s.Inject = func(call sim.Call) sim.Fault {
						if !call.Changes {
							return sim.None
						}
						if calls++; calls != victim {
							return sim.None
						}
						killed = call.Unit.Name + " " + call.What
						return sim.Kill
					}
					if scenario.do != nil {
						scenario.do(s)
					}
				}}
				p := plot{image: "2.19", units: scenario.units, operations: []operation{arm}}
				if scenario.do != nil {
					p.operations = []operation{idle(25 * time.Second), arm}
				}
				if faults, trace := p.play(); len(faults) > 0 {
					t.Fatalf("killed at effect %d, %s:\n%s", victim, killed, describeFailure(p, faults, trace))
				}
				require.Greater(t, calls, 5, "the scenario has effects")
			}
		})
	}
}

// TestContainerReplacedAtEachEffect replaces the container just before each change
// that its first hooks make, while a change waits that only a boot can judge.
func TestContainerReplacedAtEachEffect(t *testing.T) {
	t.Parallel()
	for victim, calls := 1, 1; victim <= calls; victim++ {
		calls = 0
		delayed := false
		p := plot{image: "3.5", units: 1, operations: []operation{idle(25 * time.Second), {name: "replace", wait: time.Minute, do: func(s *story) {
			s.Unit(0).KillContainer()
			wishSetting(staticKey, "2").do(s)
			s.Inject = func(call sim.Call) sim.Fault {
				if call.What == "commit" && calls >= victim && !delayed {
					// The node reads its files before the next hook has mended them.
					delayed = true
					return sim.Fail
				}
				if call.Changes && call.To == "pebble" {
					if calls++; calls == victim {
						call.Unit.ReplaceContainer()
					}
				}
				return sim.None
			}
		}}}}
		if faults, trace := p.play(); len(faults) > 0 {
			t.Fatalf("replaced at effect %d:\n%s", victim, describeFailure(p, faults, trace))
		}
		require.Greater(t, calls, 5, "the scenario has effects")
	}
}
