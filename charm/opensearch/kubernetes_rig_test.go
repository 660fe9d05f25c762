package opensearch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/apimachinery/pkg/api/resource"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// newKubernetesRig is newRig for a charm that can reach Kubernetes.
func newKubernetesRig(t *testing.T, seed uint64) (rig, *fakeKubernetes) {
	t.Helper()
	k := &fakeKubernetes{claims: map[string]kube.Claim{}, objects: map[string]kube.Object{}, onList: func() {}, places: map[string]peer.Place{}}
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
	// places holds, by pod, those that are not alone on a host and in a zone.
	places map[string]peer.Place
	// fixedSize says that the storage class cannot expand.
	fixedSize bool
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
			claim := kube.Claim{Meta: kube.Meta{Name: name, Created: k.rig.Now(), Labels: map[string]string{"storage.juju.is/name": "opensearch-data"}}}
			claim.Spec.StorageClassName, claim.Status.Phase = "standard", "Bound"
			claim.Spec.Resources.Requests.Storage, claim.Status.Capacity.Storage = resource.MustParse("10Gi"), resource.MustParse("10Gi")
			k.claims[name] = claim
		}
	}
	return set, k.failure
}

func (k *fakeKubernetes) Pods(_ context.Context, app string) (pods []kube.Pod, _ error) {
	for _, pod := range k.rig.Model.Pods() {
		if pod.App != app {
			continue
		}
		meta := kube.Meta{Name: pod.Hostname, UID: strconv.Itoa(pod.ID), Labels: map[string]string{
			kube.RevisionLabel: pod.Revision, "app.kubernetes.io/name": app, "statefulset.kubernetes.io/pod-name": pod.Hostname,
		}}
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

func (k *fakeKubernetes) Pod(ctx context.Context, name string) (pod kube.Pod, _ error) {
	pods, _ := k.Pods(ctx, name[:strings.LastIndex(name, "-")])
	if i := slices.IndexFunc(pods, func(p kube.Pod) bool { return p.Name == name }); i >= 0 {
		pod = pods[i]
	}
	pod.Spec.NodeName = cmp.Or(k.places[name].Host, pod.Spec.NodeName)
	return pod, nil
}

func (k *fakeKubernetes) Node(_ context.Context, name string) (node kube.Node, _ error) {
	node.Status.Addresses = []kube.NodeAddress{{Type: "Hostname", Address: name}}
	node.Status.Conditions = []kube.Condition{{Type: "Ready", Status: cmp.Or(k.nodeReady[name], "True")}}
	if k.failure != nil {
		return kube.Node{}, k.failure
	}
	node.Labels = map[string]string{kube.ZoneLabel: "zone-of-" + strings.TrimPrefix(name, "host-of-")}
	for _, place := range k.places {
		if place.Host == name {
			node.Labels[kube.ZoneLabel] = place.Zone
		}
	}
	return node, nil
}

func (k *fakeKubernetes) Budgets(context.Context) (budgets []kube.Budget, _ error) {
	for _, key := range slices.Sorted(maps.Keys(k.objects)) {
		if strings.HasPrefix(key, kube.BudgetKind.Name+"/") {
			budget := kube.Budget{Meta: k.objects[key].Meta}
			k.rig.Must(json.Unmarshal(k.objects[key].Spec, &budget.Spec))
			budgets = append(budgets, budget)
		}
	}
	return budgets, k.failure
}

func (k *fakeKubernetes) StorageClass(context.Context, string) (kube.StorageClass, error) {
	return kube.StorageClass{AllowVolumeExpansion: !k.fixedSize}, nil
}

// ResizeClaim leaves it to the test to play the driver.
func (k *fakeKubernetes) ResizeClaim(_ context.Context, claim kube.Claim, size resource.Quantity) error {
	k.rig.Effects = append(k.rig.Effects, "kubernetes resize "+claim.Name)
	claim.Spec.Resources.Requests.Storage = size
	k.claims[claim.Name] = claim
	return nil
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
		k.rig.Effects = append(k.rig.Effects, "kubernetes remove "+key)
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
