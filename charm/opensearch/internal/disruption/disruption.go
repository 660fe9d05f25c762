// Package disruption keeps the PodDisruptionBudget, by which a drain of Kubernetes
// nodes follows the restart rules.
//
// A cluster has one budget for the pods of all its applications, since with one each
// a drain could take two managers together. The main's leader keeps it. Kubernetes
// counts a pod as back once it is ready, which is before its shards have recovered.
// So any unit closes the budget while its own node is down, and for what a leader that is
// silent or leaving would miss. Only the main's leader opens it.
package disruption

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

const (
	label   = "budget"
	allowed = "one pod may go"
)

// Some of the restart rules.
const (
	unelected = "manager-elected"
	absent    = "all-nodes-present"
	red       = "primaries-assigned"
)

// Part keeps the budget.
type Part struct{ workload.Base }

// New returns the part.
func New(base workload.Base) *Part { return &Part{base} }

// Keep brings the budget in line, even after a halt.
func (p *Part) Keep() []charm.Step {
	return []charm.Step{{Name: label, Run: p.keep, Always: true}}
}

// keep only ever adds a note, since the cluster serves with no budget.
func (p *Part) keep(ctx context.Context) error {
	if p.Kubernetes == nil || !p.Peers.Shared.AdminReady || p.Unit.Draining {
		return nil
	}
	decides, work := p.Unit.Leader, p.assist
	if p.Peers.NoGoal != nil && !p.Peers.Leaving() {
		// The leader does no other work meanwhile, but that may last.
		var err error
		if decides, err = p.Juju.IsLeader(); err != nil {
			return err
		}
	}
	if decides = decides && !p.Peers.Shared.Fleet.Member; decides {
		work, p.Peers.Own.ClosedBudget = p.decide, false
	}
	client, err := p.Kubernetes()
	if err == nil {
		err = work(ctx, client)
	}
	switch {
	case err == nil:
		return nil
	case kube.Objection(err) != "":
		return juju.Active("Kubernetes refuses the PodDisruptionBudget: %s", kube.Objection(err))
	case !errors.Is(err, kube.ErrForbidden):
		p.Unit.WakeBy(p.Now().Add(time.Minute))
		return juju.Active("cannot keep the PodDisruptionBudget: %v", err)
	case decides && len(p.Peers.EveryUnit()) > 1:
		p.Unit.AwaitTrust()
	}
	return nil
}

// Stop removes the budget as a refresh takes the last pod that knows of it, since one back
// to a release that keeps none would leave it closed. Any other release makes it again.
func (p *Part) Stop(ctx context.Context) {
	client, err := p.Unit.Kube()
	if err != nil {
		return
	}
	app := p.Juju.Unit.App()
	set, err := client.StatefulSet(ctx, app)
	if err != nil {
		return
	}
	if pod, err := client.Pod(ctx, p.Juju.Unit.Pod()); err != nil || pod.Revision() == set.Status.UpdateRevision || p.Unit.Read(ctx) != nil {
		return
	}
	// A main of one unit is its own last pod in any refresh, and its members need the budget meanwhile.
	if len(p.Peers.OwnUnits()) == 1 && len(p.Peers.Shared.Fleet.Apps) > 0 {
		return
	}
	// The units that keep a budget are those that tell their place.
	if slices.ContainsFunc(p.Peers.OwnUnits(), func(other juju.Unit) bool { return other != p.Juju.Unit && p.Peers.Of(other).Place != peer.Place{} }) {
		return
	}
	if err := client.Remove(ctx, app, kube.BudgetKind, app); err != nil {
		p.Juju.Logf(juju.Warning, "cannot remove the PodDisruptionBudget: %v", err)
	}
}

// decide is the work of the main's leader.
func (p *Part) decide(ctx context.Context, client unit.Kubernetes) error {
	app := p.Juju.Unit.App()
	budgets, err := client.Budgets(ctx)
	if err != nil {
		return err
	}
	if budgets, err = p.removeFormer(ctx, client, budgets); err != nil {
		return err
	}
	switch own, apps, err := p.sort(ctx, client, budgets, app); {
	case err != nil:
		return err
	case len(apps) > 0:
		return p.apply(ctx, client, app, own, kube.PodsOf(apps), p.refusal(ctx, own != nil && own.Open()))
	case own != nil:
		return client.Remove(ctx, app, kube.BudgetKind, app)
	}
	return nil
}

// assist is the work of every other unit.
func (p *Part) assist(ctx context.Context, client unit.Kubernetes) error {
	main, member := p.Juju.Unit.App(), p.Peers.Shared.Fleet.Member
	if member {
		main = p.Peers.Shared.Fleet.Main
	}
	refusal := p.knownRefusal()
	if refusal == "" && !p.Live.Joined && (!p.Peers.Own.Up || p.Juju.Event.Kind == juju.UpgradeCharm) {
		refusal = absent + ": " + p.Juju.Unit.Pod() + " is not in the cluster"
	}
	if refusal == "" {
		p.Peers.Own.ClosedBudget = false
		return nil
	}
	budgets, err := client.Budgets(ctx)
	if err != nil {
		return err
	}
	own, apps, err := p.sort(ctx, client, budgets, main)
	if err != nil {
		return err
	}
	selector := kube.PodsOf(apps)
	if own != nil {
		selector = own.Spec.Selector
	}
	switch {
	// A main that has made none may lack the trust to open one.
	case own == nil && (member || len(apps) == 0), own != nil && !own.MayCover(p.Juju.Unit.App()):
		return nil
	case own != nil && !own.Open() && (own.Spec.Unhealthy == kube.IfHealthyBudget || !p.upgrading()):
		return nil
	}
	p.Peers.Own.ClosedBudget = true
	return p.apply(ctx, client, main, own, selector, refusal)
}

// removeFormer deletes the budget of a main whose place this application has taken.
func (p *Part) removeFormer(ctx context.Context, client unit.Kubernetes, budgets []kube.Budget) (_ []kube.Budget, err error) {
	app := p.Juju.Unit.App()
	return slices.DeleteFunc(budgets, func(budget kube.Budget) bool {
		former := budget.Name != app && budget.Reason() != "" && budget.MayCover(app)
		// Only the cluster can confirm which of the two is the main.
		if former = former && p.Unit.LeadsMain && p.Live.Cluster(ctx) != nil; former {
			err = errors.Join(err, client.Remove(ctx, budget.Name, kube.BudgetKind, budget.Name))
		}
		return former
	}), err
}

// sort returns the main's budget, if it exists, and the applications that it should
// cover. Kubernetes evicts no pod that has two budgets, so ours gives way to any other.
// And a cluster of one node has none: no wait would make its eviction safer.
func (p *Part) sort(ctx context.Context, client unit.Kubernetes, budgets []kube.Budget, main string) (own *kube.Budget, apps []string, err error) {
	if len(p.Peers.EveryUnit()) > 1 {
		apps = append(slices.Collect(maps.Keys(p.Peers.Shared.Fleet.Apps)), p.Juju.Unit.App())
	}
	for _, budget := range budgets {
		switch {
		case budget.Name != main:
			apps = slices.DeleteFunc(apps, func(app string) bool {
				if !budget.MayCover(app) {
					return false
				}
				pods, listErr := client.Pods(ctx, app)
				err = cmp.Or(err, listErr)
				return slices.ContainsFunc(pods, budget.Covers)
			})
		case budget.Reason() == "":
			return nil, nil, nil
		default:
			own = &budget
		}
	}
	slices.Sort(apps)
	return own, apps, err
}

func (p *Part) apply(ctx context.Context, client unit.Kubernetes, main string, own *kube.Budget, selector *kube.Selector, refusal string) error {
	spec, reason := kube.BudgetSpec{Selector: selector, Unhealthy: kube.IfHealthyBudget}, cmp.Or(refusal, allowed)
	if refusal == "" {
		spec.MaxUnavailable = intstr.FromInt32(1)
	}
	// A pod whose node is down takes nothing from the cluster, but an offline tool may
	// be at work in one that is suspended.
	if nodeIsDown(refusal) && len(p.Unit.Suspended()) == 0 {
		spec.Unhealthy = kube.AlwaysAllow
	}
	if own != nil && reflect.DeepEqual(own.Spec, spec) && own.Reason() == reason {
		return nil
	}
	encoded, err := json.Marshal(spec)
	if err == nil {
		meta := kube.Meta{Name: main, Annotations: map[string]string{kube.ReasonAnnotation: reason}}
		_, err = client.Apply(ctx, main, kube.BudgetKind, kube.Object{Meta: meta, Spec: encoded})
	}
	return err
}

// upgrading, like knownRefusal, goes on a member by its own application alone. What it
// has heard of the others may be out of date for good.
func (p *Part) upgrading() bool {
	// To a unit that has yet to see its own image, every other build differs.
	seen := p.Peers.Own.Release.Version != ""
	return p.Peers.Upgrade().Running() || seen && (p.Peers.MixedBuilds() || !p.Peers.Shared.Fleet.Member && p.Peers.Upgrading())
}

// knownRefusal says why no pod may go, from what Juju tells every unit, or returns "".
func (p *Part) knownRefusal() string {
	leaving := p.Peers.FleetGoal.Leaving
	if p.Peers.Shared.Fleet.Member {
		leaving = p.Peers.Goal.Leaving
	}
	switch {
	case p.upgrading():
		return "an upgrade is under way, and an old pod would not come back"
	case len(leaving) > 0:
		return "the cluster is losing " + cluster.Some(unit.NodeNames(leaving))
	}
	return ""
}

// refusal says why no pod may go, or returns "".
func (p *Part) refusal(ctx context.Context, open bool) string {
	if refusal := p.knownRefusal(); refusal != "" {
		return refusal
	}
	blocker := cluster.RestartBlocker(cluster.State{})
	if p.Unit.Authority != nil && p.Live.Cluster(ctx) != nil {
		var err error
		if open {
			blocker, err = p.Live.NewRestartBlocker(ctx)
		} else {
			blocker, err = p.Live.RestartBlocker(ctx, peer.Turn{})
		}
		if err != nil {
			p.Juju.Logf(juju.Warning, "cannot tell whether a pod may be evicted: %v", err)
			blocker = "the cluster does not answer"
		}
	}
	// A turn lasts until every node is back, and the cure for one that is not may be to move its pod.
	if turn := p.Peers.Shared.Turn; turn != nil && !nodeIsDown(blocker) {
		return turn.Unit.Pod() + " has the turn to restart"
	}
	// The watcher tells of elections and of nodes that join, and of the rest only when asked.
	if !slices.Contains([]string{"", unelected, absent, red}, ruleOf(blocker)) {
		p.Unit.Awaited = append(p.Unit.Awaited, label)
	}
	return blocker
}

func nodeIsDown(refusal string) bool {
	return ruleOf(refusal) == unelected || ruleOf(refusal) == absent
}

func ruleOf(refusal string) string {
	rule, _, _ := strings.Cut(refusal, ":")
	return rule
}
