package opensearch

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// BenchmarkScale reports, for 10 and for 100 units with as many clients, the
// median time of the leader's idle hook and the hooks that a dynamic setting
// costs. "make bench" reads its metrics.
func BenchmarkScale(b *testing.B) {
	sizes := []int{10, 100}
	rigs := make([]*sim.Rig, len(sizes))
	for i, size := range sizes {
		rigs[i] = crowded(b, size)
	}
	times := make([][]time.Duration, len(sizes))
	for b.Loop() {
		for i, r := range rigs {
			began := time.Now()
			r.Force(r.Leader(), model.Event{Kind: model.UpdateStatus})
			times[i] = append(times[i], time.Since(began))
		}
	}
	for i, r := range rigs {
		require.Empty(b, r.Effects, "the hooks were not idle")
		slices.Sort(times[i])
		b.ReportMetric(float64(times[i][len(times[i])/2]), fmt.Sprint("ns/idle-", sizes[i]))

		r.Hooks = 0
		r.Config("settings", dynamicKey+": 555")
		r.Settle()
		for _, u := range r.Units() {
			require.Equal(b, "555", u.Node.Effective(dynamicKey))
		}
		b.ReportMetric(float64(r.Hooks), fmt.Sprint("hooks/setting-", sizes[i]))
	}
}

// crowded returns an active cluster that serves as many clients as it has units.
func crowded(b *testing.B, size int) *sim.Rig {
	b.Helper()
	r := sim.New(b, buildIn, charmFiles(), 0)
	b.Cleanup(r.Close)
	r.Search.HandleElected("/{index}", func(search.Request) (int, any) { return http.StatusOK, nil })
	r.Search.HandleElected("GET /_resolve/index/{name}", func(search.Request) (int, any) { return http.StatusOK, struct{}{} })
	r.Deploy("2.19", model.DeployOptions{Units: size})
	client, err := model.ReadCharm(fstest.MapFS{"metadata.yaml": {
		Data: []byte("{name: other, summary: s, description: d, requires: {search: {interface: opensearch_client}}}"),
	}})
	r.Must(err)
	relations := map[string]int{}
	for i := range size {
		app := fmt.Sprint("client", i)
		r.Must(r.Model.Deploy(app, client, model.DeployOptions{}))
		relations[app], err = r.Model.Integrate(sim.App, app)
		r.Must(err)
		skipHooks(r)
	}
	for app, relation := range relations {
		hook, err := r.Model.Exec(app + "/0")
		r.Must(err)
		request := []string{"-r", strconv.Itoa(relation), "--app", "index=" + app, `requested-secrets=["username","password","tls-ca"]`}
		_, stderr, code := hook.Tool("relation-set", request, nil)
		require.Zero(b, code, string(stderr))
		r.Must(hook.Finish(0))
	}

	// Juju owes a hook for each pair of units, which would take minutes. Every
	// hook runs the same pass, so one for each unit, in rounds, gets as far.
	active := slices.Repeat([]string{"active"}, size)
	for round := 0; len(r.Effects) > 0 || !slices.Equal(r.Statuses(), active); round++ {
		require.Less(b, round, 50, r.Statuses())
		r.Effects = nil
		for range 5 {
			skipHooks(r)
			r.Run(time.Second)
		}
		skipHooks(r)
		for _, u := range r.Units() {
			r.Force(u, model.Event{Kind: model.UpdateStatus})
		}
	}
	skipHooks(r)
	for _, relation := range relations {
		require.Contains(b, r.Model.Bag(relation, sim.App), "endpoints")
	}
	return r
}

// skipHooks ends every hook that is owed without running the charm.
func skipHooks(r *sim.Rig) {
	for _, pod := range r.Model.Pods() {
		for hook, owed := r.Model.Begin(pod.Unit); owed; hook, owed = r.Model.Begin(pod.Unit) {
			r.Must(hook.Finish(0))
		}
	}
}
