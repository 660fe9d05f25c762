package storage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
)

func namedClaim(name string) kube.Claim { return kube.Claim{Meta: kube.Meta{Name: name}} }

func TestClaimsOfADeployment(t *testing.T) {
	set := kube.StatefulSet{Meta: kube.Meta{Name: "db"}}
	set.Spec.VolumeClaimTemplates = []kube.Claim{namedClaim("db-data-1a2b"), namedClaim("db-logs-1a2b")}
	for name, pod := range map[string]string{
		"db-data-1a2b-db-0":          "db-0",
		"db-logs-1a2b-db-12":         "db-12",
		"db-data-ffff-db-0":          "",
		"db-two-data-1a2b-db-two-0":  "",
		"db-data-1a2b-db-two-0":      "",
		"db-data-1a2b-db-0-snapshot": "",
		"db-data-1a2b-db-01":         "",
		"db-data-1a2b-db--1":         "",
		"db-data-1a2b-0":             "",
	} {
		var want []unitClaim
		if pod != "" {
			want = []unitClaim{{namedClaim(name), pod}}
		}
		assert.Equal(t, want, claimsOf(set.Name, templatesOf(set), []kube.Claim{namedClaim(name)}), name)
	}
}

func TestOwnerChange(t *testing.T) {
	type owners = []kube.Owner
	var (
		ours    = kube.Owner{APIVersion: "v1", Kind: "ServiceAccount", Name: "db", UID: "new"}
		former  = kube.Owner{APIVersion: "v1", Kind: "ServiceAccount", Name: "db", UID: "old"}
		account = kube.Owner{APIVersion: "v1", Kind: "ServiceAccount", Name: "db-two", UID: "other"}
		keeper  = kube.Owner{APIVersion: "v1", Kind: "ConfigMap", Name: "db", UID: "map"}
	)
	for name, c := range map[string]struct{ has, wanted, add, remove owners }{
		"ours is added beside others": {has: owners{keeper}, wanted: owners{ours}, add: owners{ours}},
		"ours is added once":          {has: owners{keeper, ours}, wanted: owners{ours}},
		"only ours is removed":        {has: owners{keeper, ours, account}, remove: owners{ours}},
		"a stale one is replaced":     {has: owners{former}, wanted: owners{ours}, add: owners{ours}, remove: owners{former}},
	} {
		add, remove := ownerChange(kube.Claim{Meta: kube.Meta{Owners: c.has}}, "db", c.wanted)
		assert.Equal(t, c.add, add, name)
		assert.Equal(t, c.remove, remove, name)
	}
}

func TestPlanSweep(t *testing.T) {
	drainedAt := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	gone := []string{"db-2"}
	for name, c := range map[string]struct {
		change func(*sweepFacts)
		remove int
		forget []string
		later  bool
		note   string
	}{
		"a drained unit's claims go": {change: func(*sweepFacts) {}, remove: 2, forget: gone},
		"they go under the other deleting policy": {
			change: func(f *sweepFacts) { f.policy = unit.DeleteWithApplication }, remove: 2, forget: gone,
		},
		"Retain keeps them and the proof":        {change: func(f *sweepFacts) { f.policy = unit.Retain }},
		"a unit of the goal state keeps them":    {change: func(f *sweepFacts) { f.wanted = append(f.wanted, "db-2") }},
		"the proof goes once they have gone":     {change: func(f *sweepFacts) { f.policy, f.claims = unit.Retain, f.claims[:1] }, forget: gone},
		"the proof stays until exclusions clear": {change: func(f *sweepFacts) { f.draining, f.claims = true, f.claims[:1] }},
		"exclusions are cleared first":           {change: func(f *sweepFacts) { f.draining = true }, later: true},
		"a pod keeps them":                       {change: func(f *sweepFacts) { f.running = gone }, later: true, note: "db-2 until the pod has gone"},
		"a red cluster keeps them":               {change: func(f *sweepFacts) { f.red = true }, note: "db-2 while the cluster is red"},
		"no record keeps them":                   {change: func(f *sweepFacts) { f.departures = nil }, note: "of db-2, which left with no proof"},
		"a failed drain keeps them": {
			change: func(f *sweepFacts) { f.departures["db-2"] = cluster.Departure{At: drainedAt} }, note: "no proof",
		},
		"a claim made after the drain stays": {
			change: func(f *sweepFacts) { f.claims[1].Created = drainedAt.Add(time.Second) }, remove: 1, note: "no proof",
		},
		"another application's record is left": {
			change: func(f *sweepFacts) { f.departures["db-two-2"] = f.departures["db-2"] }, remove: 2, forget: gone,
		},
		"a claim is deleted once": {change: func(f *sweepFacts) { f.claims[1].Deleted = drainedAt }, remove: 1, forget: gone},
		"a staying unit's deleted claim is reported": {
			change: func(f *sweepFacts) { f.policy, f.claims[0].Deleted = unit.Retain, drainedAt }, note: "a claim of db-0 has been deleted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			facts := sweepFacts{
				app: "db", policy: unit.DeleteOnScaledown, wanted: []string{"db-0", "db-1"},
				claims:     []unitClaim{{namedClaim("data-0"), "db-0"}, {namedClaim("data-2"), "db-2"}, {namedClaim("logs-2"), "db-2"}},
				departures: map[string]cluster.Departure{"db-2": {Drained: true, At: drainedAt}},
			}
			c.change(&facts)
			got := planSweep(facts)
			assert.Len(t, got.remove, c.remove)
			for _, claim := range got.remove {
				assert.Equal(t, "db-2", claim.pod)
			}
			assert.Equal(t, c.forget, got.forget)
			assert.Equal(t, c.later, got.later)
			assert.Contains(t, got.note, c.note)
			assert.Equal(t, c.note == "", got.note == "", got.note)
		})
	}
}
