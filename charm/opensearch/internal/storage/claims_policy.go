package storage

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
)

// unitClaim is a claim of this deployment, with the pod that would mount it.
type unitClaim struct {
	kube.Claim
	pod string
}

// claimsOf picks the claims that the StatefulSet's pods would mount. The name of a
// template has the deployment's ID, so unlike labels this leaves out the claims
// that an earlier application of the same name has left.
func claimsOf(app string, templates []string, all []kube.Claim) []unitClaim {
	var ours []unitClaim
	for _, claim := range all {
		for _, template := range templates {
			if pod, ok := strings.CutPrefix(claim.Name, template+"-"); ok && unit.IsPodOf(app, pod) {
				ours = append(ours, unitClaim{claim, pod})
			}
		}
	}
	return ours
}

func templatesOf(set kube.StatefulSet) []string {
	var names []string
	for _, template := range set.Spec.VolumeClaimTemplates {
		names = append(names, template.Name)
	}
	return names
}

// ownerChange leaves a claim with the wanted references to the application's
// service account, and every other owner that it has.
func ownerChange(claim kube.Claim, app string, wanted []kube.Owner) (add, remove []kube.Owner) {
	if claim.Terminating() {
		return nil, nil
	}
	for _, owner := range wanted {
		if !slices.Contains(claim.Owners, owner) {
			add = append(add, owner)
		}
	}
	for _, owner := range claim.Owners {
		if owner.APIVersion == "v1" && owner.Kind == "ServiceAccount" && owner.Name == app && !slices.Contains(wanted, owner) {
			remove = append(remove, owner)
		}
	}
	return add, remove
}

// sweepFacts is all that decides which claims are spare. Nodes are named as their pods.
type sweepFacts struct {
	app        string
	policy     unit.ClaimPolicy
	claims     []unitClaim
	departures map[string]cluster.Departure
	// wanted has the units of the goal state, and running the pods that exist or
	// that the StatefulSet is about to make.
	wanted, running []string
	// draining says that the exclusions of some departure have yet to be cleared,
	// which takes its record.
	draining bool
	red      bool
	// since is when this policy began to govern, if another did before.
	since time.Time
}

type sweep struct {
	remove []unitClaim
	// forget names the nodes whose record will then have no claim to vouch for.
	forget []string
	// later says that a claim is held up by something that ends with no event.
	later bool
	note  string
}

func planSweep(f sweepFacts) sweep {
	var s sweep
	kept := map[string]bool{}
	// The first reason that has any pods makes the note.
	var doomed, undrained, red, running []string
	for _, claim := range f.claims {
		departure := f.departures[claim.pod]
		switch wanted := slices.Contains(f.wanted, claim.pod); {
		case claim.Terminating():
			if wanted {
				doomed = append(doomed, claim.pod)
			}
			continue
		case wanted, f.policy == unit.Retain, departure.Drained && departure.At.Before(f.since):
		// A claim that is younger than the drain is not the one that was drained.
		case !departure.Drained, claim.Created.After(departure.At):
			undrained = append(undrained, claim.pod)
		case f.red:
			red = append(red, claim.pod)
		case slices.Contains(f.running, claim.pod):
			running, s.later = append(running, claim.pod), true
		case f.draining:
			s.later = true
		default:
			s.remove = append(s.remove, claim)
			continue
		}
		kept[claim.pod] = true
	}
	for _, node := range slices.Sorted(maps.Keys(f.departures)) {
		if unit.IsPodOf(f.app, node) && f.departures[node].Drained && !kept[node] && !f.draining && !slices.Contains(f.wanted, node) {
			s.forget = append(s.forget, node)
		}
	}
	for _, reason := range []struct {
		pods []string
		text string
	}{
		{doomed, "a claim of %s has been deleted: the volume goes with the pod"},
		{undrained, "keeping the claims of %s, which left with no proof of a drain: scale up to get the data back, or delete them"},
		{red, "keeping the claims of %s while the cluster is red"},
		{running, "keeping the claims of %s until the pod has gone"},
	} {
		if len(reason.pods) > 0 {
			slices.Sort(reason.pods)
			s.note = fmt.Sprintf(reason.text, cluster.Some(slices.Compact(reason.pods)))
			break
		}
	}
	return s
}
