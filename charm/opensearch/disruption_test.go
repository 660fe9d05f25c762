package opensearch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/sim"
)

const openBudget = "opensearch 1 [opensearch] IfHealthyBudget: one pod may go"

// budgets describes the charm's own, one to a line.
func (k *fakeKubernetes) budgets() string {
	all, _ := k.Budgets(context.Background())
	var lines []string
	for _, budget := range all {
		if reason, spec := budget.Annotations["opensearch-charm/evictions"], budget.Spec; reason != "" {
			lines = append(lines, fmt.Sprintf("%s %s %v %s: %s", budget.Name, &spec.MaxUnavailable, spec.Selector.MatchExpressions[0].Values, spec.Unhealthy, reason))
		}
	}
	return strings.Join(lines, "\n")
}

// untilBudgetOpens fails if it does before the cluster is whole.
func (r upgradeRig) untilBudgetOpens() {
	r.t.Helper()
	r.Until("the budget is closed", func() bool { return r.kube.budgets() != openBudget })
	r.Until("the budget is open", func() bool { return r.kube.budgets() == openBudget })
	health := r.Cluster().Health()
	require.Equal(r.t, "green", health.Status)
	require.Equal(r.t, len(r.Units()), health.Nodes)
	r.settle()
}

func TestBudgetFollowsTheRestartRules(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "3.5", 3)
	require.Equal(t, openBudget, r.kube.budgets())

	// It is closed before a new pod is ready.
	r.Unit(2).DeletePod()
	r.Until("the new pod's node starts", func() bool { return r.Unit(2).Starts > 1 })
	assert.Regexp(t, "^opensearch 0 .* AlwaysAllow: all-nodes-present", r.kube.budgets())
	r.untilBudgetOpens()

	r.AnyRestart = true
	r.action(r.Leader(), "restart", nil)
	r.until("pebble restart opensearch")
	assert.Regexp(t, "^opensearch 0 .*has the turn to restart", r.kube.budgets())
	r.untilBudgetOpens()
	assert.Len(t, r.restarted(), 3)

	r.Cluster().Persistent[cluster.AllocationKey] = setting.Text("none")
	r.Leader().RepeatHook()
	assert.Regexp(t, "^opensearch 0 .*allocation-enabled", r.kube.budgets())
	_, findings := r.diagnose(r.Unit(1))
	assert.Contains(t, findings["disruption-budget"].Evidence, "allocation-enabled")
	delete(r.Cluster().Persistent, cluster.AllocationKey)
	r.untilBudgetOpens()

	r.failing("goal-state")
	r.Unit(1).DeletePod()
	r.Until("the budget is closed", func() bool { return r.kube.budgets() != openBudget })
	r.Until("the leader opens it with no goal state", func() bool { return r.kube.budgets() == openBudget })
	r.Inject = nil

	r.configure("suspend", "1")
	assert.Regexp(t, "^opensearch 0 .* IfHealthyBudget: all-nodes-present: opensearch-1 is suspended", r.kube.budgets())
	r.Config("suspend", "")
	r.untilBudgetOpens()
	r.requireActive()
}

func TestAPodThatDoesNotComeBackFromItsTurnMayBeEvicted(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "3.5", 3)
	r.AnyRestart = true
	r.action(r.Leader(), "restart", nil)
	r.until("pebble restart opensearch")
	down := r.Units()[slices.IndexFunc(r.Units(), func(u *sim.Unit) bool { return u.Name == r.restarted()[0] })]
	down.Held = true
	down.KillContainer()
	r.Run(5 * time.Minute)
	assert.Regexp(t, "^opensearch 0 .* AlwaysAllow: all-nodes-present", r.kube.budgets())
}

func TestBudgetGivesWayToTheOperatorsAndToALonePod(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "3.5", 2)
	for name, labels := range map[string]string{"theirs": `"statefulset.kubernetes.io/pod-name":"opensearch-1"`, "opensearch": `"app.kubernetes.io/name":"opensearch"`} {
		key := "PodDisruptionBudget/" + name
		r.kube.objects[key] = kube.Object{Meta: kube.Meta{Name: name}, Spec: json.RawMessage(`{"selector":{"matchLabels":{` + labels + `}}}`)}
		r.Leader().RepeatHook()
		assert.Empty(t, r.kube.budgets())
		assert.Contains(t, r.kube.objects, key)
		delete(r.kube.objects, key)
		r.Leader().RepeatHook()
		assert.Equal(t, openBudget, r.kube.budgets())
	}

	// The unit that stays closes it, since a leader that leaves decides nothing.
	r.Elect(r.Unit(1))
	r.Settle()
	r.Scale(1)
	r.Until("the budget is closed", func() bool { return strings.Contains(r.kube.budgets(), "is losing opensearch-1") })
	r.Until("the unit has gone", func() bool { return len(r.Units()) == 1 })
	r.settle()
	assert.Empty(t, r.kube.budgets())
}

func TestBudgetProtectsTheOldPodsOfAPausedUpgrade(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.begin()
	const protects = "^opensearch 0 .* IfHealthyBudget: an upgrade is under way"
	assert.Regexp(t, protects, r.kube.budgets())

	// The leader may be silent, or of a release that keeps none.
	clear(r.kube.objects)
	r.Unit(2).RepeatHook()
	assert.Regexp(t, protects, r.kube.budgets())
	r.resume()
	assert.Equal(t, openBudget, r.kube.budgets())
}

func TestBudgetGoesWithTheLastPodThatKnowsOfIt(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 2)
	r.begin()
	require.Empty(t, r.effects("kubernetes remove"))

	// A unit of a release that keeps no budget tells no place.
	id := r.Model.RelationIDs(sim.App, "opensearch-peers")[0]
	report, err := stored.Decode[peer.Unit]([]byte(r.Model.Bag(id, r.Unit(0).Name)[peer.Key]))
	require.NoError(t, err)
	report.Place = peer.Place{}
	r.tool(r.Unit(0), "relation-set", "-r", strconv.Itoa(id), peer.Key+"="+string(stored.Encode(report)))
	r.Settle()
	r.refresh("3.5")
	r.until("kubernetes remove PodDisruptionBudget")
}
