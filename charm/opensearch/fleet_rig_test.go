package opensearch

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const (
	managerRole = "cluster_manager"
	dataRole    = "data"
)

// fleetLinks are the relations of the usual cluster, with the orchestrator first.
var fleetLinks = [][2]string{{"main", "failover"}, {"main", "data"}, {"failover", "data"}}

// fleetRig is a model with several applications of the charm.
type fleetRig struct{ rig }

// add deploys an application. All but those named "main..." have init_hold.
func (f fleetRig) add(app string, units int, roles string, options ...string) {
	f.t.Helper()
	config := map[string]string{"roles": roles}
	if !strings.HasPrefix(app, "main") {
		config["init_hold"] = "true"
	}
	for pair := range slices.Chunk(options, 2) {
		config[pair[0]] = pair[1]
	}
	f.DeployAs(app, "3.5", model.DeployOptions{Units: units, Config: config, Trust: true})
}

func relateApps(r *sim.Rig, orchestrator, member string) int {
	r.Note("relate " + orchestrator + " and " + member)
	id, err := r.Model.Integrate(orchestrator+":"+orchestratorEndpoint, member+":"+memberEndpoint)
	r.Must(err)
	return id
}

func (f fleetRig) relate(orchestrator string, members ...string) {
	for _, member := range members {
		relateApps(f.Rig, orchestrator, member)
	}
}

func (f fleetRig) unrelate(orchestrator, member string) {
	f.t.Helper()
	f.Note("unrelate " + orchestrator + " and " + member)
	f.Must(f.Model.RemoveRelation(orchestrator+":"+orchestratorEndpoint, member+":"+memberEndpoint))
}

// remove removes applications in one command, and runs until they have gone.
func (f fleetRig) remove(apps ...string) {
	f.t.Helper()
	f.Note("remove " + strings.Join(apps, " "))
	for _, app := range apps {
		f.Must(f.Model.RemoveApplication(app))
	}
	f.Until("the applications have gone", func() bool {
		return !slices.ContainsFunc(f.Units(), func(u *sim.Unit) bool { return slices.Contains(apps, u.App) })
	})
}

func (f fleetRig) set(app string, pairs ...string) {
	f.t.Helper()
	f.ConfigOf(app, pairs...)
	f.settle()
}

// usual deploys a main, a failover and two data nodes, which hold the only copies
// of an index. The options are the main's.
func (f fleetRig) usual(managers int, options ...string) fleetRig {
	f.t.Helper()
	f.add("main", managers, managerRole, options...)
	f.add("failover", 1, managerRole)
	f.add("data", 2, dataRole)
	for _, link := range fleetLinks {
		f.relate(link[0], link[1])
	}
	f.Settle()
	f.Cluster().Create(search.Index{Name: "logs", Shards: 4})
	f.settle()
	f.requireActive()
	f.Effects = nil
	return f
}

func newFleet(t *testing.T) fleetRig {
	t.Helper()
	t.Parallel()
	return fleetRig{newRig(t)}
}

// join adds a member to a running cluster, and settles.
func (f fleetRig) join(app string, units int, roles string, orchestrators ...string) {
	f.t.Helper()
	f.add(app, units, roles)
	for _, orchestrator := range orchestrators {
		f.relate(orchestrator, app)
	}
	f.settle()
}

// assertLeader matches the status of an application's leader.
func (f fleetRig) assertLeader(app, pattern string) {
	f.t.Helper()
	assert.Regexp(f.t, pattern, f.LeaderOf(app).Status(), app)
}

// requireServing is requireActive for units that may have a note.
func (f fleetRig) requireServing() {
	f.t.Helper()
	f.assertStatus(`^active($|: .*keeping what the former main set)`)
	require.NotNil(f.t, f.Cluster())
	require.Len(f.t, f.Cluster().Members, len(f.Units()))
	assert.Equal(f.t, "green", f.Cluster().Health().Status)
	f.assertNoExclusions()
}

// mainsOf lists the applications that hold themselves for the main.
func mainsOf(r *sim.Rig) []string {
	mains := map[string]bool{}
	for _, u := range r.Units() {
		bag := r.Model.Bag(r.Model.RelationIDs(u.App, "opensearch-peers")[0], u.App)
		shared, err := stored.Decode[peer.Shared]([]byte(bag[peer.Key]))
		r.Must(err)
		if !shared.Fleet.Member {
			mains[u.App] = true
		}
	}
	return slices.Sorted(maps.Keys(mains))
}

// hold keeps an application's containers down, or lets them start again.
func (f fleetRig) hold(app string, down bool) {
	for _, u := range f.UnitsOf(app) {
		if u.Held = down; down {
			u.KillContainer()
		}
	}
}

// giveKeys sets secure_settings on an application, to a new secret.
func (f fleetRig) giveKeys(app, name, settings string) {
	f.t.Helper()
	uri, err := f.Model.AddSecret(name, map[string]string{"settings": settings})
	f.Must(err)
	f.Must(f.Model.GrantSecret(uri, app))
	f.set(app, "secure_settings", uri)
}

// relateS3 relates a provider of S3 that has the given key.
func (f fleetRig) relateS3(app, key string) otherSide {
	f.t.Helper()
	const metadata = "{name: s3, summary: s, description: d, provides: {s3-credentials: {interface: s3}}}"
	charm, err := model.ReadCharm(fstest.MapFS{"metadata.yaml": {Data: []byte(metadata)}})
	f.Must(err)
	name := "s3-for-" + app
	f.Must(f.Model.Deploy(name, charm, model.DeployOptions{}))
	id, err := f.Model.Integrate(app, name)
	f.Must(err)
	f.Until("the provider has joined", func() bool { return !f.Model.Unit(name + "/0").Busy })
	s3 := otherSide{f.rig, name, id}
	s3.publish("access-key", "someone", "secret-key", key, "bucket", "snaps")
	return s3
}
