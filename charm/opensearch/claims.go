package opensearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/juju"
)

// When the leader looks again at what no event tells of.
const (
	claimsSoon  = 5 * time.Second
	claimsLater = time.Minute
	// trustDelay is for Juju, which may fire config-changed before it has given
	// the service account its rights.
	trustDelay = 20 * time.Second
)

// kubernetes is the part of kube.Client that the charm uses.
type kubernetes interface {
	StatefulSet(ctx context.Context, app string) (kube.StatefulSet, error)
	SetPartition(ctx context.Context, set kube.StatefulSet, partition int) error
	Pods(ctx context.Context, app string) ([]kube.Pod, error)
	ServiceAccount(ctx context.Context, name string) (kube.Owner, error)
	Claims(ctx context.Context) ([]kube.Claim, error)
	DeleteClaim(ctx context.Context, claim kube.Claim) error
	ChangeOwners(ctx context.Context, claim kube.Claim, add, remove []kube.Owner) error
}

// enforceClaimPolicy brings the claims in line with volume_claim_delete_policy.
// It runs even after a halt, since a broken application is the likeliest to be
// removed. The cluster serves whatever happens here, so it only ever adds a note.
func (o *operator) enforceClaimPolicy(ctx context.Context) error {
	policy, err := parseClaimPolicy(o.options.ClaimPolicy)
	if err != nil || o.kubernetes == nil || !o.joinedPeers || o.shared.Fleet.Member && !o.shared.ClaimsOwned {
		return nil
	}
	if o.shared.Fleet.Member {
		// It was the main once. A member's claims never go with its application.
		policy = retain
	}
	client, claims, err := o.setClaimOwners(ctx, policy)
	if err == nil {
		err = cmp.Or(o.sweepClaims(ctx, client, policy, o.Juju.Unit.App(), claims), o.sweepMembers(ctx, client, policy))
	}
	var (
		note juju.Status
		tool *juju.ToolError
	)
	switch {
	case err == nil, errors.As(err, &note), errors.As(err, &tool):
		return err
	case errors.Is(err, kube.ErrConflict):
		o.wakeBy(o.now().Add(claimsSoon))
		return nil
	case policy == retain && !o.shared.ClaimsOwned:
		return nil
	}
	problem := claimPolicyOption + " is not enforced"
	if o.shared.ClaimsOwned && policy != deleteWithApplication {
		problem += ", so removal would still delete the volumes"
	}
	if !errors.Is(err, kube.ErrForbidden) {
		o.wakeBy(o.now().Add(claimsLater))
		return juju.Active("%s: %v", problem, err)
	}
	if o.configChanged {
		o.wakeBy(o.now().Add(trustDelay))
	}
	return juju.Active("%s: run juju trust %s --scope=cluster", problem, o.Juju.Unit.App())
}

// setClaimOwners decides whether the claims go with the application, and returns them.
//
// Their owner is the application's service account, which Juju deletes with it.
// The StatefulSet would not do: its controller takes references to itself off the
// claims, unless its own retention policy, which is Juju's to set, asks for them.
func (o *operator) setClaimOwners(ctx context.Context, policy claimPolicy) (kubernetes, []unitClaim, error) {
	app := o.Juju.Unit.App()
	client, err := o.kubernetes()
	if err != nil {
		return nil, nil, err
	}
	claims, err := listClaims(ctx, client, app)
	if err != nil {
		return nil, nil, err
	}
	var wanted []kube.Owner
	if policy == deleteWithApplication {
		account, err := client.ServiceAccount(ctx, app)
		if err != nil {
			return nil, nil, err
		}
		wanted, o.shared.ClaimsOwned = []kube.Owner{account}, true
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
	o.shared.ClaimsOwned = len(wanted) > 0
	if changed {
		o.Juju.Logf(juju.Info, "the volume claims now follow %s", policy)
		claims, err = listClaims(ctx, client, app)
	}
	return client, claims, err
}

func listClaims(ctx context.Context, client kubernetes, app string) ([]unitClaim, error) {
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

// settleClaimOwners is for the units of an application that may be being removed.
// The policy may have changed just before, and no leader's pass will follow.
//
// Leaving a cluster that goes on is a scale-down, in which a failed drain deletes
// nothing. So a stranded unit takes the owners off, and no other puts them back.
func (o *operator) settleClaimOwners(ctx context.Context, stranded bool) {
	policy, err := parseClaimPolicy(o.options.ClaimPolicy)
	if stranded {
		policy, err = retain, nil
	}
	if fleet := o.shared.Fleet; err != nil || o.kubernetes == nil || fleet.Member || len(fleet.Apps) > 0 && policy == deleteWithApplication {
		return
	}
	// The other units do the same, so a conflict is likely and soon over.
	for range 5 {
		if _, _, err = o.setClaimOwners(ctx, policy); !errors.Is(err, kube.ErrConflict) {
			break
		}
	}
	if err != nil && o.shared.ClaimsOwned != (policy == deleteWithApplication) {
		o.Juju.Logf(juju.Warning, "cannot make the volume claims follow %s: %v", policy, err)
	}
}

// sweepClaims deletes the claims of drained units, and then the records of their drain.
func (o *operator) sweepClaims(ctx context.Context, client kubernetes, policy claimPolicy, app string, claims []unitClaim) error {
	if o.authority == nil || len(o.fleet.Leaving) > 0 || o.cluster(ctx) == nil {
		// The watcher tells when there is a cluster, and the scaling step when units have left.
		return nil
	}
	if o.upgrading() {
		// Juju shows a pod of the old charm no new policy, and a deletion cannot be undone.
		return nil
	}
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	facts := sweepFacts{app: app, policy: policy, claims: claims, wanted: nodeNames(o.everyUnit()), draining: cluster.Draining(settings)}
	facts.since = o.shared.Fleet.Since
	if facts.departures, err = cluster.Departures(settings); err != nil {
		return err
	}
	sweep := planSweep(facts)
	if len(sweep.remove) > 0 {
		if err := o.lookBeforeSweep(ctx, client, &facts); err != nil {
			return err
		}
		sweep = planSweep(facts)
	}
	for _, claim := range sweep.remove {
		if err := ignoreGone(client.DeleteClaim(ctx, claim.Claim)); err != nil {
			return fmt.Errorf("cannot delete claim %s: %w", claim.Name, err)
		}
		o.Juju.Logf(juju.Info, "deleted claim %s, whose node was drained", claim.Name)
	}
	if len(sweep.forget) > 0 {
		if err := o.view.UpdateSettings(ctx, cluster.Forget(sweep.forget)); err != nil {
			return err
		}
	}
	if sweep.later {
		o.wakeBy(o.now().Add(claimsSoon))
	}
	if sweep.note != "" {
		return juju.Active("%s", sweep.note)
	}
	return nil
}

// lookBeforeSweep adds the facts that only a deletion needs. A scale-up may have
// begun since this hook did, so they come last, and in the order in which it shows.
func (o *operator) lookBeforeSweep(ctx context.Context, client kubernetes, facts *sweepFacts) error {
	health, err := o.health(ctx)
	if err != nil {
		return err
	}
	facts.red = health.Status == api.Red
	o.Juju.ForgetPlan()
	plan, err := o.Juju.Plan()
	if err != nil {
		return err
	}
	if facts.app != o.Juju.Unit.App() {
		plan = plan.Related[facts.app]
	}
	facts.wanted = nodeNames(slices.Concat(plan.Staying, plan.Leaving))
	set, err := client.StatefulSet(ctx, facts.app)
	if ignoreGone(err) != nil {
		return err
	}
	for ordinal := range set.Spec.Replicas {
		facts.running = append(facts.running, podName(facts.app, ordinal))
	}
	pods, err := client.Pods(ctx, facts.app)
	for _, pod := range pods {
		facts.running = append(facts.running, pod.Name)
	}
	return err
}
