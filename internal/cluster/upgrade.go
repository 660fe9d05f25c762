package cluster

import (
	"fmt"
	"slices"

	"opensearch-charm/internal/api"
)

// Upgrade is what an application's leader keeps of a refresh. How far it has
// come is not in here: that is read from Kubernetes and the cluster.
type Upgrade struct {
	// Prepared is the StatefulSet's revision when pre-upgrade-check passed.
	Prepared string `json:"prepared,omitempty"`
	// Revision is the one that the pods are moving to. It is empty at rest.
	Revision string `json:"revision,omitempty"`
	// Planned says that pre-upgrade-check came before this revision.
	Planned bool `json:"planned,omitempty"`
	// Begun says that some pod has had that revision, though it may be gone.
	Begun bool `json:"begun,omitempty"`
	// Paused says that it waits for resume-upgrade, and Resumed that that has run.
	Paused  bool `json:"paused,omitempty"`
	Resumed bool `json:"resumed,omitempty"`
	// Held is the last turn for which allocation was turned down, and HeldAt
	// when, in Unix time.
	Held   string `json:"held,omitempty"`
	HeldAt int64  `json:"held-at,omitempty"`
}

// Running reports whether pods are being replaced.
func (u Upgrade) Running() bool { return u.Revision != "" }

// Follow returns the record for what Kubernetes now shows. A refresh in the
// middle of another begins anew.
func (u Upgrade) Follow(r Rollout) Upgrade {
	_, outdated := r.Next()
	_, begun := r.firstNew()
	switch {
	case u.Revision == r.Revision:
		u.Begun = u.Begun || begun
	case outdated || u.Running():
		return Upgrade{Revision: r.Revision, Planned: u.Prepared != "", Begun: begun}
	case u.Prepared != r.Revision:
		return Upgrade{}
	}
	return u
}

// Pod is a staying unit in a rollout.
type Pod struct {
	// Name is also that of the unit's node.
	Name    string
	Ordinal int
	// Current says that it has the rollout's revision. Going says that it is
	// terminating, or has yet to be made again.
	Current, Going bool
	// Up says that this very pod's node runs, and Joined that it is in the cluster.
	Up, Joined bool
	// Refused says that the unit will not start its image.
	Refused bool
	// Release is equal for pods with the same charm and image.
	Release string
}

// Rollout is an application's StatefulSet beside the cluster.
type Rollout struct {
	Revision  string
	Partition int
	// Pods go from the highest ordinal down, as Kubernetes replaces them.
	Pods []Pod
	// Elected says that the cluster answers.
	Elected bool
}

func (r Rollout) first(test func(Pod) bool) (Pod, bool) {
	if i := slices.IndexFunc(r.Pods, test); i >= 0 {
		return r.Pods[i], true
	}
	return Pod{}, false
}

func (r Rollout) firstNew() (Pod, bool) {
	return r.first(func(p Pod) bool { return p.Current })
}

// Next returns the highest pod that still has another revision.
func (r Rollout) Next() (Pod, bool) {
	return r.first(func(p Pod) bool { return !p.Current && !p.Going })
}

// Down reports whether replacing a pod would take nothing from the cluster.
func (r Rollout) Down(p Pod) bool {
	if r.Elected {
		return !p.Joined
	}
	// An election may be all that is missing.
	return !p.Up
}

// Awaited returns the highest pod that is going, or that the partition has let go
// and that is not back.
func (r Rollout) Awaited() (Pod, bool) {
	if pod, down := r.first(func(p Pod) bool { return p.Going || p.Ordinal >= r.Partition && (!p.Current || !p.Up) }); down {
		return pod, true
	}
	// There may be no cluster to join until a broken node has been replaced too.
	if next, more := r.Next(); more && r.Down(next) {
		return Pod{}, false
	}
	return r.first(func(p Pod) bool { return p.Ordinal >= r.Partition && !p.Joined })
}

// Brake returns the partition that keeps the pods below an ordinal from being
// replaced. It is never lower than the present one, nor raised past that ordinal.
func (r Rollout) Brake(ordinal int) int {
	exposed, found := r.first(func(p Pod) bool { return p.Ordinal < ordinal && !p.Current && !p.Going })
	if !found {
		return r.Partition
	}
	return max(r.Partition, exposed.Ordinal+1)
}

// RestingPartition returns the partition between refreshes. Zero lets an upgrade
// of Juju roll the pods even if no hook can run, and stays valid at any scale.
// Above the highest ordinal, a refresh would replace no pod and fire no hook.
func (u Upgrade) RestingPartition(r Rollout) int {
	if u.Prepared == "" || len(r.Pods) == 0 {
		return 0
	}
	return r.Pods[0].Ordinal
}

// Pauses reports whether the operator has yet to approve of the first new pod.
// Nobody is asked about a refresh that changes neither charm nor image, unless
// they planned it, nor about one that mends a refused image. Removing the new pod
// is no approval.
func (u Upgrade) Pauses(r Rollout) bool {
	next, more := r.Next()
	asks := u.Begun
	if first, found := r.firstNew(); found {
		asks = u.Planned || first.Release != next.Release
	}
	return asks && more && !u.Resumed && !next.Refused
}

// UpgradeBlocker is the rule that an upgrade adds to the restart rules. They pass
// over replicas with nowhere to go, as they must: none can go from a new node to
// an old one. This one keeps up a node on which such a shard depends.
func UpgradeBlocker(copies []api.Copy, members api.Members, dataNodes int, name string) string {
	replicated, elsewhere := map[shardID]bool{}, map[shardID]bool{}
	for _, one := range copies {
		key := shardID{one.Index, one.Shard}
		serves := one.State == api.Started || one.State == api.Relocating
		replicated[key] = replicated[key] || !one.Primary
		elsewhere[key] = elsewhere[key] || serves && members.Nodes[one.Node] != name
	}
	var indices []string
	for _, one := range copies {
		if key := (shardID{one.Index, one.Shard}); members.Nodes[one.Node] == name && replicated[key] && !elsewhere[key] {
			indices = append(indices, one.Index)
		}
	}
	if len(indices) == 0 || dataNodes < 2 {
		return ""
	}
	return fmt.Sprintf("other-copy-started: %s has the only started copy of a shard of %s", name, Some(slices.Compact(indices)))
}
