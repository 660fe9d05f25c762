package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/juju"
)

// When the leader looks again at what no event tells of.
const (
	claimsSoon  = 5 * time.Second
	claimsLater = time.Minute
)

// enforceClaimPolicy brings the claims in line with volume_claim_delete_policy.
// It runs even after a halt, since a broken application is the likeliest to be
// removed. The cluster serves whatever happens here, so it only ever adds a note.
func (p *Part) enforceClaimPolicy(ctx context.Context) error {
	policy, err := unit.ParseClaimPolicy(p.Unit.Options.ClaimPolicy)
	if err != nil || p.Kubernetes == nil || !p.Peers.Joined || p.Peers.Shared.Fleet.Member && !p.Peers.Shared.ClaimsOwned {
		return nil
	}
	switch {
	case p.Peers.Shared.Fleet.Member:
		// It was the main once. A member's claims never go with its application.
		policy = unit.Retain
	case p.Unit.JujuDeletesClaims():
		if policy != unit.DeleteOnScaledown {
			p.Report("claims", juju.Active("Juju 4 deletes a removed unit's claims and keeps its volumes: reset %s", unit.ClaimPolicyOption))
		}
		policy = unit.Retain
	}
	client, claims, err := p.setClaimOwners(ctx, policy)
	if err == nil {
		err = cmp.Or(p.sweepClaims(ctx, client, policy, p.Juju.Unit.App(), claims), p.sweepMembers(ctx, client, policy))
	}
	switch {
	case err == nil, errors.As(err, new(juju.Status)), errors.As(err, new(*juju.ToolError)):
		return err
	case errors.Is(err, kube.ErrConflict):
		p.Unit.WakeBy(p.Now().Add(claimsSoon))
		return nil
	case policy == unit.Retain && !p.Peers.Shared.ClaimsOwned:
		return nil
	}
	const problem = unit.ClaimPolicyOption + " is not enforced"
	danger := ""
	if p.Peers.Shared.ClaimsOwned && policy != unit.DeleteWithApplication {
		danger = "; removal would still delete the volumes"
	}
	if !errors.Is(err, kube.ErrForbidden) {
		p.Unit.WakeBy(p.Now().Add(claimsLater))
		return juju.Active("%s%s: %v", problem, danger, err)
	}
	p.Unit.AwaitTrust()
	return juju.Active("%s: run juju trust %s --scope=cluster%s", problem, p.Juju.Unit.App(), danger)
}

// setClaimOwners decides whether the claims go with the application, and returns them.
//
// Their owner is the application's service account, which Juju deletes with it.
// The StatefulSet would not do: its controller takes references to itself off the
// claims, unless its own retention policy, which is Juju's to set, asks for them.
func (p *Part) setClaimOwners(ctx context.Context, policy unit.ClaimPolicy) (unit.Kubernetes, []unitClaim, error) {
	app := p.Juju.Unit.App()
	client, err := p.Kubernetes()
	if err != nil {
		return nil, nil, err
	}
	claims, err := listClaims(ctx, client, app)
	if err != nil {
		return nil, nil, err
	}
	var wanted []kube.Owner
	if policy == unit.DeleteWithApplication {
		account, err := client.ServiceAccount(ctx, app)
		if err != nil {
			return nil, nil, err
		}
		wanted, p.Peers.Shared.ClaimsOwned = []kube.Owner{account}, true
	}
	changed := false
	for _, claim := range claims {
		if add, remove := ownerChange(claim.Claim, app, wanted); len(add)+len(remove) > 0 {
			changed, err = true, errors.Join(err, ignoreGone(client.ChangeOwners(ctx, claim.Claim, add, remove)))
		}
	}
	if err != nil {
		return nil, nil, err
	}
	p.Peers.Shared.ClaimsOwned = len(wanted) > 0
	if changed {
		p.Juju.Logf(juju.Info, "the volume claims now follow %s", policy)
		claims, err = listClaims(ctx, client, app)
	}
	return client, claims, err
}

func listClaims(ctx context.Context, client unit.Kubernetes, app string) ([]unitClaim, error) {
	set, err := client.StatefulSet(ctx, app)
	if err != nil {
		return nil, err
	}
	all, err := client.Claims(ctx)
	return claimsOf(app, templatesOf(set), all), err
}

func ignoreGone(err error) error {
	if errors.Is(err, kube.ErrNotFound) {
		return nil
	}
	return err
}

// SettleClaimOwners is for the units of an application that may be being removed.
// The policy may have changed just before, and no leader's pass will follow.
//
// Leaving a cluster that goes on is a scale-down, in which a failed drain deletes
// nothing. So a stranded unit takes the owners off, and no other puts them back.
func (p *Part) SettleClaimOwners(ctx context.Context, stranded bool) {
	policy, err := unit.ParseClaimPolicy(p.Unit.Options.ClaimPolicy)
	if stranded || p.Unit.JujuDeletesClaims() {
		policy, err = unit.Retain, nil
	}
	// With no peer data the unit cannot tell that its application was the whole cluster.
	alone := p.Peers.Joined && len(p.Peers.Shared.Fleet.Apps) == 0
	if err != nil || p.Kubernetes == nil || p.Peers.Shared.Fleet.Member || !alone && policy == unit.DeleteWithApplication {
		return
	}
	// The other units do the same, so a conflict is likely and soon over.
	for range 5 {
		if _, _, err = p.setClaimOwners(ctx, policy); !errors.Is(err, kube.ErrConflict) {
			break
		}
	}
	if err != nil && p.Peers.Shared.ClaimsOwned != (policy == unit.DeleteWithApplication) {
		p.Juju.Logf(juju.Warning, "cannot make the volume claims follow %s: %v", policy, err)
	}
}

// sweepClaims deletes the claims of drained units, and then the records of their drain.
func (p *Part) sweepClaims(ctx context.Context, client unit.Kubernetes, policy unit.ClaimPolicy, app string, claims []unitClaim) error {
	if p.Unit.Authority == nil || len(p.Peers.FleetGoal.Leaving) > 0 || p.Live.Cluster(ctx) == nil {
		// The watcher tells when there is a cluster, and the scaling step when units have left.
		return nil
	}
	if p.Peers.Upgrading() {
		// Juju shows a pod of the old charm no new policy, and a deletion cannot be undone.
		return nil
	}
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return err
	}
	facts := sweepFacts{app: app, policy: policy, claims: claims, wanted: unit.NodeNames(p.Peers.EveryUnit()), draining: cluster.Draining(settings)}
	facts.since = p.Peers.Shared.Fleet.Since
	if facts.departures, err = cluster.Departures(settings); err != nil {
		return err
	}
	sweep := planSweep(facts)
	if len(sweep.remove) > 0 {
		if err := p.lookBeforeSweep(ctx, client, &facts); err != nil {
			return err
		}
		sweep = planSweep(facts)
	}
	for _, claim := range sweep.remove {
		if err := ignoreGone(client.DeleteClaim(ctx, claim.Claim)); err != nil {
			return fmt.Errorf("cannot delete claim %s: %w", claim.Name, err)
		}
		p.Juju.Logf(juju.Info, "deleted claim %s, whose node was drained", claim.Name)
	}
	if len(sweep.forget) > 0 {
		if err := p.Live.UpdateSettings(ctx, cluster.Forget(sweep.forget)); err != nil {
			return err
		}
	}
	if sweep.later {
		p.Unit.WakeBy(p.Now().Add(claimsSoon))
	}
	if sweep.note != "" {
		return juju.Active("%s", sweep.note)
	}
	return nil
}

// lookBeforeSweep adds the facts that only a deletion needs. A scale-up may have
// begun since this hook did, so they come last, and in the order in which it shows.
func (p *Part) lookBeforeSweep(ctx context.Context, client unit.Kubernetes, facts *sweepFacts) error {
	health, err := p.Live.Health(ctx)
	if err != nil {
		return err
	}
	facts.red = health.Status == api.Red
	goal, err := p.Unit.FreshGoal()
	if err != nil {
		return err
	}
	if facts.app != p.Juju.Unit.App() {
		goal = goal.Related[facts.app]
	}
	facts.wanted = unit.NodeNames(slices.Concat(goal.Staying, goal.Leaving))
	set, err := client.StatefulSet(ctx, facts.app)
	if ignoreGone(err) != nil {
		return err
	}
	for ordinal := range set.Spec.Replicas {
		facts.running = append(facts.running, unit.PodName(facts.app, ordinal))
	}
	pods, err := client.Pods(ctx, facts.app)
	for _, pod := range pods {
		facts.running = append(facts.running, pod.Name)
	}
	return err
}
