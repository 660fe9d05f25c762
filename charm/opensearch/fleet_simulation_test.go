package opensearch

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/sim"
)

// TestFleetSimulation plays random stories of a main, a failover and a data
// application, with shuffled events and killed hooks. It reads the variables of
// TestSimulation.
func TestFleetSimulation(t *testing.T) {
	first := fromEnv(t, "SIM_FIRST", 1)
	for i := range fromEnv(t, "SIM_SEEDS", 24) {
		t.Run(fmt.Sprint(first+i), func(t *testing.T) {
			t.Parallel()
			r := sim.New(t, buildIn, charmFiles(), first+i)
			t.Cleanup(func() {
				r.Close()
				if t.Failed() && os.Getenv("SIM_TRACE") != "" {
					t.Log("\n" + r.Trace())
				}
			})
			s := fleetStory{fleetRig: fleetRig{rig{r, t}}, random: rand.New(rand.NewPCG(first+i, 1)), main: "main", settings: map[string]string{}}
			s.play()
		})
	}
}

// fleetStory keeps what the operator wants.
type fleetStory struct {
	fleetRig
	random *rand.Rand

	main         string
	settings     map[string]string
	secret, heap string
}

func (s *fleetStory) play() {
	s.Canary("canary-")
	s.Inject = randomFaults(s.random, 40)
	s.add("main", 1+s.random.IntN(2), oneOf(s.random, managerRole, ""))
	s.add("failover", 1, managerRole)
	s.add("data", 1+s.random.IntN(2), dataRole)
	uri, err := s.Model.AddSecret("keys", map[string]string{"settings": "{}"})
	s.Must(cmp.Or(err, s.Model.GrantSecret(uri, "main"), s.Model.GrantSecret(uri, "failover")))
	s.ConfigOf("main", "secure_settings", uri)
	for _, i := range s.random.Perm(len(fleetLinks)) {
		s.relate(fleetLinks[i][0], fleetLinks[i][1])
		s.Run(time.Duration(oneOf(s.random, 0, 0, 5)) * time.Second)
	}
	s.Until("all have joined", func() bool {
		return !slices.ContainsFunc(s.Statuses(), func(status string) bool { return !strings.HasPrefix(status, "active") })
	})
	s.Cluster().Create(search.Index{Name: "logs", Shards: 3})

	for range 2 + s.random.IntN(4) {
		s.operate()
		s.Run(time.Duration(oneOf(s.random, 0, 1, 5, 15)) * time.Second)
	}
	if s.random.IntN(2) == 0 {
		s.remove("main")
		s.main = "failover"
		// What the main had yet to pass on has gone with it.
		s.ConfigOf("failover", "secure_settings", uri)
		s.publish()
	}
	s.Inject = nil
	s.settle()
	retryAfterKills(s.Rig, s.main)
	s.judge()
}

func (s *fleetStory) publish() {
	s.ConfigOf(s.main, "settings", fmt.Sprintf("%s: %s\n%s: %s",
		dynamicKey, cmp.Or(s.settings[dynamicKey], "65535"), staticKey, cmp.Or(s.settings[staticKey], "10000")))
}

func (s *fleetStory) operate() {
	number, u := oneOf(s.random, "2", "3"), oneOf(s.random, s.Units()...)
	switch s.random.IntN(10) {
	case 0, 1:
		s.settings[oneOf(s.random, dynamicKey, staticKey, staticKey)] = number
		s.publish()
	case 2:
		s.secret = "canary-" + number
		s.Must(s.Model.UpdateSecret("keys", map[string]string{"settings": s3Keys(s.secret)}))
	case 3:
		s.heap = "6" + number + "0m"
		s.ConfigOf("data", "heap_size", s.heap)
	case 4:
		s.Note("scale " + u.App)
		s.Must(s.Model.Scale(u.App, 1+s.random.IntN(2)))
	case 5:
		if s.Model.Unit(u.Name).Life == "alive" {
			s.Elect(u)
		}
	case 6, 7:
		s.Note("rotate the CA")
		_, _ = s.Model.RunAction(s.main+"/leader", "rotate-ca", map[string]any{"grace": "0s"})
	default:
		s.Note("an outage of " + u.Name)
		oneOf(s.random, u.KillProcess, u.KillContainer, u.DeletePod, u.LosePod, u.RestartAgent)()
	}
}

func (s *fleetStory) judge() {
	s.assertStatus(`^active($|: .*(keeping what the former main set|health is yellow))`)
	require.NotNil(s.t, s.Cluster())
	require.Len(s.t, s.Cluster().Members, len(s.Units()))
	assert.Equal(s.t, []string{s.main}, mainsOf(s.Rig))
	assert.Equal(s.t, "green", s.Cluster().Health().Status)
	s.assertNoExclusions()
	s.assertEffective(cluster.AllocationKey, "all")
	s.assertEffective(dynamicKey, cmp.Or(s.settings[dynamicKey], "65535"))
	s.assertEffective(staticKey, cmp.Or(s.settings[staticKey], "10000"))
	s.assertSecret(secretKey, s.secret)
	for _, u := range s.UnitsOf("data") {
		assert.Equal(s.t, cmp.Or(s.heap, "1024m"), fmt.Sprint(u.Node.HeapMiB, "m"))
	}
}
