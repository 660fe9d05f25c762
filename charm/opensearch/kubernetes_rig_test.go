package opensearch

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// newKubernetesRig is newRig for a charm that can reach Kubernetes.
func newKubernetesRig(t *testing.T, seed uint64) (rig, *fakeKubernetes) {
	t.Helper()
	k := &fakeKubernetes{claims: map[string]kube.Claim{}, objects: map[string]kube.Object{}, onList: func() {}}
	k.rig = sim.New(t, func(env charm.Environment, outside sim.World) (*charm.Charm, error) {
		return build(env, unit.World{
			Now: outside.Now, Sleep: outside.Sleep, Transport: outside.Transport, HashCost: bcrypt.MinCost,
			Kubernetes: func() (unit.Kubernetes, error) { return k, nil },
		})
	}, charmFiles(), seed)
	chooseJuju(t, k.rig)
	t.Cleanup(func() {
		k.rig.Close()
		if t.Failed() && os.Getenv("SIM_TRACE") != "" {
			t.Log("\n" + k.rig.Trace())
		}
	})
	return rig{k.rig, t}, k
}

// fakeKubernetes shows the rig's model, with a claim for each pod that it has seen.
type fakeKubernetes struct {
	rig    *sim.Rig
	claims map[string]kube.Claim
	// objects are those that the charm has applied, by "Kind/name". A test plays the controller that sets their status.
	objects map[string]kube.Object
	failure error
	// movedTo has the Nodes of pods that have moved, and nodeReady that condition of Nodes that have failed.
	movedTo, nodeReady map[string]string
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
	if from.OnDelete {
		set.Spec.UpdateStrategy.Type = "OnDelete"
	}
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
		meta := kube.Meta{Name: pod.Hostname, UID: strconv.Itoa(pod.ID), Labels: map[string]string{kube.RevisionLabel: pod.Revision}}
		if pod.Terminating {
			meta.Deleted = k.rig.Now()
		}
		listed := kube.Pod{Meta: meta}
		listed.Spec.NodeName = cmp.Or(k.movedTo[pod.Hostname], "host-of-"+pod.Hostname)
		if pod.Ready {
			listed.Status.Conditions = []kube.Condition{{Type: "Ready", Status: "True"}}
		}
		pods = append(pods, listed)
	}
	return pods, nil
}

func (k *fakeKubernetes) Node(_ context.Context, name string) (node kube.Node, _ error) {
	node.Status.Addresses = []kube.NodeAddress{{Type: "Hostname", Address: name}}
	node.Status.Conditions = []kube.Condition{{Type: "Ready", Status: cmp.Or(k.nodeReady[name], "True")}}
	return node, k.failure
}

func (k *fakeKubernetes) SetPartition(_ context.Context, set kube.StatefulSet, partition int) error {
	k.rig.Effects = append(k.rig.Effects, "kubernetes partition "+strconv.Itoa(partition))
	if partition == kube.OnDelete {
		return k.rig.Model.SetOnDelete(set.Name)
	}
	return k.rig.Model.SetPartition(set.Name, partition)
}

func (k *fakeKubernetes) DeletePod(_ context.Context, name, uid string) error {
	for _, pod := range k.rig.Model.Pods() {
		if pod.Hostname == name && strconv.Itoa(pod.ID) == uid {
			k.rig.Effects = append(k.rig.Effects, "kubernetes delete pod "+name)
			return k.rig.Model.DeletePod(pod.Unit)
		}
	}
	return kube.ErrConflict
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

func (k *fakeKubernetes) Apply(_ context.Context, _ string, kind kube.Kind, object kube.Object) (kube.Object, error) {
	if k.failure != nil {
		return kube.Object{}, k.failure
	}
	key := kind.Name + "/" + object.Name
	if now := k.objects[key]; !bytes.Equal(now.Spec, object.Spec) || !maps.Equal(now.Annotations, object.Annotations) {
		k.rig.Effects = append(k.rig.Effects, "kubernetes apply "+key)
		object.Status = now.Status
		k.objects[key] = object
	}
	return withNodePort(k.objects[key]), nil
}

func (k *fakeKubernetes) Remove(_ context.Context, _ string, kind kube.Kind, name string) error {
	if key := kind.Name + "/" + name; k.failure == nil && k.objects[key].Name != "" {
		k.rig.Effects = append(k.rig.Effects, "kubernetes delete "+key)
		delete(k.objects, key)
	}
	return k.failure
}

func (k *fakeKubernetes) owned() (count int) {
	for _, claim := range k.claims {
		count += len(claim.Owners)
	}
	return count
}

func (k *fakeKubernetes) trust(trusted bool) {
	k.failure = map[bool]error{false: kube.ErrForbidden}[trusted]
	k.rig.Must(k.rig.Model.Trust(sim.App, trusted))
}

func namedClaim(name string) kube.Claim { return kube.Claim{Meta: kube.Meta{Name: name}} }
