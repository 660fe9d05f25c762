package opensearch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/charm"
	"opensearch-charm/internal/fake/search"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/model"
	"opensearch-charm/internal/sim"
)

// fakeKubernetes shows the rig's model, with a claim for each pod that it has seen.
type fakeKubernetes struct {
	rig     *sim.Rig
	claims  map[string]kube.Claim
	failure error
	// onList runs when the claims have been listed.
	onList func()
}

func (k *fakeKubernetes) StatefulSet(_ context.Context, app string) (kube.StatefulSet, error) {
	sets := k.rig.Model.StatefulSets()
	i := slices.IndexFunc(sets, func(set model.StatefulSet) bool { return set.Name == app })
	if i < 0 {
		return kube.StatefulSet{}, kube.ErrNotFound
	}
	set, from := kube.StatefulSet{Meta: kube.Meta{Name: app}}, sets[i]
	set.Spec.Replicas, set.Spec.VolumeClaimTemplates = from.Replicas, []kube.Claim{namedClaim("data")}
	set.Spec.UpdateStrategy.RollingUpdate.Partition = from.Partition
	set.Status.CurrentRevision, set.Status.UpdateRevision = from.CurrentRevision, from.UpdateRevision
	for _, pod := range from.Pods {
		if name := "data-" + pod.Hostname; k.claims[name].Name == "" {
			k.claims[name] = kube.Claim{Meta: kube.Meta{Name: name, Created: k.rig.Now()}}
		}
	}
	return set, k.failure
}

func (k *fakeKubernetes) Pods(_ context.Context, app string) (pods []kube.Pod, _ error) {
	for _, pod := range k.rig.Model.Pods() {
		if pod.App != app {
			continue
		}
		meta := kube.Meta{Name: pod.Hostname, Labels: map[string]string{kube.RevisionLabel: pod.Revision}}
		if pod.Terminating {
			meta.Deleted = k.rig.Now()
		}
		pods = append(pods, kube.Pod{Meta: meta})
	}
	return pods, nil
}

func (k *fakeKubernetes) SetPartition(_ context.Context, set kube.StatefulSet, partition int) error {
	k.rig.Effects = append(k.rig.Effects, "kubernetes partition "+strconv.Itoa(partition))
	return k.rig.Model.SetPartition(set.Name, partition)
}

func (*fakeKubernetes) ServiceAccount(_ context.Context, name string) (kube.Owner, error) {
	return kube.Owner{APIVersion: "v1", Kind: "ServiceAccount", Name: name, UID: "account"}, nil
}

func (k *fakeKubernetes) Claims(context.Context) ([]kube.Claim, error) {
	defer k.onList()
	return slices.Collect(maps.Values(k.claims)), nil
}

func (k *fakeKubernetes) DeleteClaim(_ context.Context, claim kube.Claim) error {
	k.rig.Effects = append(k.rig.Effects, "kubernetes delete "+claim.Name)
	delete(k.claims, claim.Name)
	return nil
}

func (k *fakeKubernetes) ChangeOwners(_ context.Context, claim kube.Claim, add, remove []kube.Owner) error {
	k.rig.Effects = append(k.rig.Effects, "kubernetes patch "+claim.Name)
	claim.Owners = slices.DeleteFunc(slices.Concat(claim.Owners, add), func(o kube.Owner) bool { return slices.Contains(remove, o) })
	k.claims[claim.Name] = claim
	return nil
}

func (k *fakeKubernetes) owned() (count int) {
	for _, claim := range k.claims {
		count += len(claim.Owners)
	}
	return count
}

// withClaims returns an active cluster of three under a policy, with trust.
func withClaims(t *testing.T, policy claimPolicy) (rig, *fakeKubernetes) {
	t.Helper()
	k := &fakeKubernetes{claims: map[string]kube.Claim{}, onList: func() {}}
	k.rig = sim.New(t, func(env charm.Environment, outside sim.World) (*charm.Charm, error) {
		return build(env, world{
			now: outside.Now, sleep: outside.Sleep, transport: outside.Transport,
			kubernetes: func() (kubernetes, error) { return k, nil },
		})
	}, charmFiles(), 0)
	t.Cleanup(k.rig.Close)
	r := rig{k.rig, t}
	r.Deploy("3.5", model.DeployOptions{Units: 3, Trust: true})
	r.configure(claimPolicyOption, string(policy))
	r.requireActive()
	require.Len(t, k.claims, 3)
	return r, k
}

func (k *fakeKubernetes) trust(trusted bool) {
	k.failure = map[bool]error{false: kube.ErrForbidden}[trusted]
	k.rig.Must(k.rig.Model.Trust(sim.App, trusted))
}

func TestClaimsAreSweptWhenThePolicyChanges(t *testing.T) {
	r, k := withClaims(t, retain)
	r.scale(1)
	assert.Len(t, k.claims, 3)
	r.configure(claimPolicyOption, "delete")
	r.assertStatus(`^blocked.*"delete" is no policy: use DeleteOnScaledownOnly, DeleteOnScaledownAndClusterDeletion or Retain`)
	assert.Len(t, k.claims, 3)

	r.configure(claimPolicyOption, string(deleteOnScaledown))
	r.requireActive()
	assert.Equal(t, []string{"data-opensearch-0"}, slices.Collect(maps.Keys(k.claims)))
	for key := range r.Cluster().Persistent {
		assert.NotContains(t, key, "departure")
	}
}

func TestRestartsAndScalingToZeroDeleteNoClaim(t *testing.T) {
	r, _ := withClaims(t, deleteWithApplication)
	r.Unit(2).DeletePod()
	r.settle()
	r.scale(0)
	r.scale(2)
	assert.Empty(t, r.effects("kubernetes delete"))
	assert.Contains(t, r.Leader().Status(), "keeping the claims of opensearch-2, which left with no proof of a drain")
}

func TestFailedDrainDeletesNoClaim(t *testing.T) {
	r, k := withClaims(t, deleteOnScaledown)
	r.Cluster().Create(search.Index{Name: "logs", Shards: 6})
	r.configure("suspend", "2")
	r.AnyDeparture = true
	r.Scale(2)
	r.Until("the unit has given up", func() bool { return len(r.Units()) == 2 })
	r.configure("suspend", "")
	assert.Len(t, k.claims, 3)
}

func TestScaleUpDuringASweepKeepsTheClaim(t *testing.T) {
	r, k := withClaims(t, retain)
	r.scale(2)
	k.onList = func() { r.Scale(3) }
	r.configure(claimPolicyOption, string(deleteOnScaledown))
	r.requireActive()
	assert.Len(t, r.Units(), 3)
	assert.Empty(t, r.effects("kubernetes delete"))
}

func TestClaimPolicyWithoutTrust(t *testing.T) {
	r, k := withClaims(t, deleteWithApplication)
	assert.Equal(t, 3, k.owned())
	k.trust(false)
	r.Config(claimPolicyOption, string(retain))
	r.Settle()
	assert.Regexp(t, "^active.*not enforced, so removal would still delete the volumes: run juju trust opensearch", r.Leader().Status())

	// The rights come after the hook that announces them.
	r.Must(r.Model.Trust(sim.App, true))
	hooks := r.Hooks
	r.Until("each unit has heard", func() bool { return r.Hooks >= hooks+3 })
	k.failure = nil
	r.settle()
	assert.Zero(t, k.owned())

	k.trust(false)
	r.settle()
	r.requireActive()
}

func TestClaimPolicyOutlastsAnOutageOfKubernetes(t *testing.T) {
	r, k := withClaims(t, deleteOnScaledown)
	k.failure = errors.New("connection refused")
	r.Scale(2)
	r.Until("the leader says so", func() bool {
		return len(r.Units()) == 2 && strings.Contains(r.Leader().Status(), "not enforced: connection refused")
	})
	assert.Regexp(t, "^active", r.Leader().Status())
	k.failure = nil
	r.settle()
	r.requireActive()
	assert.Len(t, k.claims, 2)
}

func TestPolicyChangeJustBeforeRemovalCounts(t *testing.T) {
	for _, c := range []struct {
		from, to claimPolicy
		owned    int
	}{{deleteWithApplication, retain, 0}, {retain, deleteWithApplication, 3}} {
		r, k := withClaims(t, c.from)
		r.Config(claimPolicyOption, string(c.to))
		r.Must(r.Model.RemoveApplication(sim.App))
		r.Settle()
		assert.Equal(t, c.owned, k.owned(), c.to)
	}
}

func TestOwnersFollowThePolicyWithNoContainer(t *testing.T) {
	r, k := withClaims(t, deleteWithApplication)
	r.Leader().Held = true
	r.Leader().KillContainer()
	r.Config(claimPolicyOption, string(retain))
	r.Settle()
	assert.Zero(t, k.owned())
}
