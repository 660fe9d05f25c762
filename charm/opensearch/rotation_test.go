package opensearch

import (
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/sim"
)

var noGrace = map[string]any{"grace": "0s"}

// rotation follows one rotation of the CA.
type rotation struct {
	rig
	clients []otherSide
	// old holds certificates that the old CA has signed.
	old    []*x509.Certificate
	starts map[*sim.Unit]int
	// verified spares the signatures of what a client has accepted before.
	verified map[string]bool
	fault    func(sim.Call) sim.Fault
}

// watchRotation checks, whenever a hook is about to change anything, that each node
// would accept a new connection of every other, and each client one to every node.
func (r rig) watchRotation(clients ...otherSide) *rotation {
	o := &rotation{rig: r, clients: clients, starts: map[*sim.Unit]int{}, verified: map[string]bool{}}
	for _, u := range r.Units() {
		o.old, o.starts[u] = append(o.old, r.adminCertificate(u), u.Node.Certificate("transport")), u.Starts
	}
	r.Inject = func(call sim.Call) sim.Fault {
		if call.Changes || strings.HasSuffix(call.What, "reloadcerts") {
			o.checkHandshakes()
		}
		if o.fault == nil {
			return sim.None
		}
		return o.fault(call)
	}
	return o
}

func (s otherSide) authorities() string { return s.secret(s.answer()["secret-tls"])["tls-ca"] }

func (o *rotation) checkHandshakes() {
	nodes := o.Search.Nodes()
	for _, a := range nodes {
		for _, b := range nodes {
			require.True(o.t, a.Accepts("transport", b.Certificate("transport")), "%s refuses %s", a.Name, b.Name)
		}
	}
	for _, client := range o.clients {
		bundle := client.authorities()
		for _, node := range nodes {
			if served := node.Certificate("http"); !o.verified[bundle+string(served.Raw)] {
				options := x509.VerifyOptions{Roots: x509.NewCertPool(), CurrentTime: o.Now()}
				options.Roots.AppendCertsFromPEM([]byte(bundle))
				_, err := served.Verify(options)
				require.NoError(o.t, err, "%s does not trust %s", client.app, node.Name)
				o.verified[bundle+string(served.Raw)] = true
			}
		}
	}
}

func (o *rotation) reach(stage int) {
	o.t.Helper()
	shown := fmt.Sprintf("stage %d of 3", stage)
	o.Until(shown, func() bool { return strings.Contains(strings.Join(o.Statuses(), "\n"), shown) })
}

// finish runs to the end, and checks that nothing is left of the old CA.
func (o *rotation) finish() {
	o.t.Helper()
	o.Settle()
	o.fault = nil
	o.settle()
	o.checkHandshakes()
	o.assertStatus(`^active($|: .*keeping what the former main set)`)
	require.Len(o.t, o.Cluster().Members, len(o.Units()))
	for _, u := range o.Units() {
		for _, old := range o.old {
			require.False(o.t, u.Node.Accepts("http", old) || u.Node.Accepts("transport", old), "%s accepts the old %s", u.Name, old.Subject)
		}
		assert.True(o.t, u.Node.Accepts("http", o.adminCertificate(u)), u.Name)
		if starts, known := o.starts[u]; known {
			assert.Equal(o.t, starts, u.Starts, "starts of %s", u.Name)
		}
	}
	for _, client := range o.clients {
		assert.Equal(o.t, 1, strings.Count(client.authorities(), "BEGIN"))
		assert.True(o.t, client.works())
	}
}

// rotating returns a cluster with a client, whose rotation is yet to begin.
func rotating(t *testing.T, units int) *rotation {
	t.Helper()
	r := serving(t, units)
	client := r.relateClient("app", "index", "logs")
	r.settle()
	return r.watchRotation(client)
}

func TestRotateCA(t *testing.T) {
	t.Parallel()
	o := rotating(t, 3)
	first, err := o.Model.Secret(authorityLabel)
	require.NoError(t, err)
	o.Canary(strings.Split(first.Content["ca-key"], "\n")[1])
	assert.Contains(t, o.Action(o.Unit(1), "rotate-ca", nil).Message, "opensearch/leader")
	for _, grace := range []string{"soon", "-1s", "721h"} {
		assert.Contains(t, o.Action(o.Leader(), "rotate-ca", map[string]any{"grace": grace}).Message, "give a time from 0s to 720h")
	}

	both := o.action(o.Leader(), "rotate-ca", map[string]any{"grace": " 48 H"})["ca-chain"]
	o.settle()
	assert.Regexp(t, `^maintenance: \(rotate-ca\) stage 1 of 3, trust both: clients have until `, o.Leader().Status())
	assert.Equal(t, both, o.clients[0].authorities())
	assert.Equal(t, both, o.action(o.Unit(2), "get-password", nil)["ca-chain"])
	o.assertIssuer(ownCA)
	assert.Contains(t, o.Action(o.Leader(), "rotate-ca", nil).Message, "under way, at stage 1 of 3")
	o.Jump(48 * time.Hour)
	o.finish()
	o.assertCertificatesValid()
	last, err := o.Model.Secret(authorityLabel)
	require.NoError(t, err)
	assert.Len(t, last.Revisions, 1, "no revision keeps the old key")
	assert.NotContains(t, fmt.Sprint(last.Content), strings.Split(first.Content["ca-key"], "\n")[1])

	o.Note("a second one, whose wait is cut short")
	o = o.watchRotation(o.clients...)
	o.action(o.Leader(), "rotate-ca", map[string]any{"grace": "1h"})
	o.settle()
	o.action(o.Leader(), "rotate-ca", noGrace)
	o.finish()

	o.Note("the volumes are still this deployment's")
	o.Inject = nil
	cluster := o.Cluster()
	for _, u := range o.Units() {
		u.DeletePod()
	}
	o.Scale(4)
	o.settle()
	o.requireActive()
	assert.Same(t, cluster, o.Cluster())
	for _, u := range o.Units() {
		assert.Equal(t, stored.Digest(first.Content["ca-cert"]), o.deploymentOf(u), u.Name)
	}
}

func (r rig) deploymentOf(u *sim.Unit) string {
	data, err := u.Pebble.Files.Read(node.LedgerFile)
	r.Must(err)
	ledger, err := stored.Decode[node.Ledger](data)
	r.Must(err)
	return ledger.Cluster.Deployment
}

func TestRotationSurvivesAtEachStage(t *testing.T) {
	for name, trouble := range map[string]func(*rotation){
		"a lost leader": func(o *rotation) {
			lost := o.Leader()
			delete(o.starts, lost)
			lost.LosePod()
			o.Elect(o.Unit(1))
		},
		"a suspended unit": func(o *rotation) {
			delete(o.starts, o.Unit(2))
			o.configure("suspend", "2")
			assert.False(o.t, o.Unit(0).Node.Accepts("transport", o.old[1]), "it holds nothing up")
			o.Config("suspend", "")
		},
		"a suspended leader": func(o *rotation) {
			delete(o.starts, o.Leader())
			o.configure("suspend", "0")
			assert.False(o.t, o.Unit(1).Node.Accepts("transport", o.old[1]), "it holds nothing up")
			o.Config("suspend", "")
		},
		"a node that hangs": func(o *rotation) {
			o.Unit(2).Node.Frozen = true
			o.Run(time.Minute)
			o.Unit(2).Node.Frozen = false
		},
		"a new unit":     func(o *rotation) { o.Scale(4) },
		"a leaving unit": func(o *rotation) { o.Scale(2) },
	} {
		for stage := 1; stage <= 3; stage++ {
			t.Run(fmt.Sprint(name, " ", stage), func(t *testing.T) {
				t.Parallel()
				o := rotating(t, 3)
				o.action(o.Leader(), "rotate-ca", noGrace)
				o.reach(stage)
				trouble(o)
				o.finish()
			})
		}
	}
}

func TestRotationWaitsForAUnitThatIsAway(t *testing.T) {
	t.Parallel()
	o := rotating(t, 3)
	away := o.Unit(2)
	delete(o.starts, away)
	away.Held = true
	away.KillContainer()
	o.action(o.Leader(), "rotate-ca", noGrace)
	o.Settle()
	assert.Contains(t, o.action(o.Leader(), "status-detail", nil)["components"], "stage 1 of 3, trust both: waiting for opensearch/2")
	away.Held = false
	o.finish()
}

func TestRotationSurvivesAHookKilledAtEachEffect(t *testing.T) {
	t.Parallel()
	o := rotating(t, 2)
	for victim, calls := 1, 1; victim <= calls; victim++ {
		o = o.watchRotation(o.clients...)
		o.action(o.Leader(), "rotate-ca", map[string]any{"grace": "1s"})
		calls = 0
		o.fault = func(call sim.Call) sim.Fault {
			if call.Changes || strings.HasSuffix(call.What, "reloadcerts") {
				if calls++; calls == victim {
					o.Note("kill at " + call.What)
					return sim.Kill
				}
			}
			return sim.None
		}
		o.finish()
		require.Greater(t, calls, 20)
	}
}

func TestRotationLeavesAProvidersCertificates(t *testing.T) {
	t.Parallel()
	r := serving(t, 2)
	client := r.relateClient("app", "index", "logs")
	ca := r.relateSigner(nil)
	r.settle()
	o, served := r.watchRotation(client), r.Unit(1).Node.Certificate("http")
	assert.Equal(t, pemOf(ca.ca), o.action(o.Leader(), "rotate-ca", nil)["ca-chain"])
	o.finish()
	assert.Equal(t, served.Raw, r.Unit(1).Node.Certificate("http").Raw)
}

func TestRotationIsRefusedInAnUpgrade(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "3.5", 3)
	r.Images["3.6"] = sim.Image{Version: "3.6.0", Plugins: r.Images["3.5"].Plugins}
	r.action(r.Leader(), "pre-upgrade-check", nil)
	r.refresh("3.6")
	r.pace()
	assert.Contains(t, r.Action(r.Leader(), "rotate-ca", nil).Message, "an upgrade is under way")
}

func TestRotationInALargeDeployment(t *testing.T) {
	f := newFleet(t)
	f.withIndices()
	f.add("main", 1, managerRole)
	f.join("failover", 1, managerRole, "main")
	f.join(sim.App, 2, dataRole, "main", "failover")
	client := f.relateOther("app", "requires: {search: {interface: opensearch_client}}")
	client.publish("index", "logs", "requested-secrets", `["username","password","tls-ca"]`)
	f.settle()
	assert.Contains(t, f.Action(f.Leader(), "rotate-ca", nil).Message, "main/leader")

	f.Note("an application that is not related holds it up")
	o := f.watchRotation(client)
	f.action(f.LeaderOf("main"), "rotate-ca", map[string]any{"grace": "1h"})
	f.settle()
	f.unrelate("main", sim.App)
	f.Settle()
	f.action(f.LeaderOf("main"), "rotate-ca", noGrace)
	f.Settle()
	assert.Contains(t, f.action(f.LeaderOf("main"), "status-detail", nil)["components"], "trust both: waiting for opensearch/0, opensearch/1")
	f.relate("main", sim.App)
	o.finish()

	f.Note("the failover finishes what the main has begun")
	o = f.watchRotation(client)
	f.action(f.LeaderOf("main"), "rotate-ca", noGrace)
	o.reach(2)
	f.remove("main")
	o.finish()
	f.join("cold", 1, dataRole, "failover")
	f.requireServing()
}

func TestApplicationWithNoUnitsCatchesUpWithARotation(t *testing.T) {
	f := newFleet(t)
	f.add("main", 1, "")
	f.join("extra", 1, "ingest", "main")
	f.Must(f.Model.Scale("extra", 0))
	f.settle()
	o := f.watchRotation()
	f.action(f.LeaderOf("main"), "rotate-ca", noGrace)
	o.finish()
	f.Inject = nil
	f.Must(f.Model.Scale("extra", 2))
	o.finish()
}

func TestNodeThatHasMissedARotationIsRestarted(t *testing.T) {
	f := newFleet(t)
	f.add("main", 1, "")
	f.join("extra", 1, "ingest", "main")
	o, away := f.watchRotation(), f.LeaderOf("extra")
	f.Inject = nil
	away.Held = true
	away.KillContainer()
	f.unrelate("main", "extra")
	f.Run(10 * time.Minute)
	f.action(f.LeaderOf("main"), "rotate-ca", noGrace)
	f.Settle()
	away.Held = false
	f.Settle()
	require.Nil(t, away.Node.Cluster(), "the old CA is refused")
	o.starts[away] = away.Starts + 1
	f.relate("main", "extra")
	o.finish()
}

func TestFormerMainThatHasMissedARotationComesBackAsAMember(t *testing.T) {
	f := newFleet(t).usual(1)
	f.cutOff()
	f.Run(10 * time.Minute)
	f.action(f.LeaderOf("failover"), "rotate-ca", noGrace)
	f.Settle()
	f.hold("main", false)
	f.Settle()
	require.Nil(t, f.LeaderOf("main").Node.Cluster(), "the old CA is refused")
	f.relate("failover", "main")
	f.settle()
	f.requireActive()
	assert.Equal(t, []string{"failover"}, mainsOf(f.Rig))
	assert.Len(t, f.Cluster().Members, len(f.Units()))
}
