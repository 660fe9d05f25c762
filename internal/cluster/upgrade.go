package cluster

import (
	"fmt"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
)

// Upgrade is what a unit that sets the pace keeps of a refresh. How far it has
// come is not in here: that is read from Kubernetes and the cluster.
type Upgrade struct {
	// Prepared is the StatefulSet's revision when pre-upgrade-check ran.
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
	// Refused says that pre-upgrade-check did not pass, and would not yet. Until it
	// would, no pod may go. SameMajor says that it was run for a refresh within 2.x.
	Refused   bool `json:"refused,omitempty"`
	SameMajor bool `json:"same-major,omitempty"`
	// CheckedAt is when that was, in Unix time.
	CheckedAt int64 `json:"checked-at,omitempty"`
}

// Approval is what resume-upgrade leaves on the unit that it ran on.
type Approval struct {
	Revision string `json:"revision"`
	// Outdated is how many pods had yet to get that revision.
	Outdated int `json:"outdated"`
}

// Pause says after which units an upgrade waits for resume-upgrade.
type Pause string

// The values of the option pause_after_unit_refresh.
const (
	PauseFirst Pause = "first"
	PauseNone  Pause = "none"
	PauseAll   Pause = "all"
)

// ParsePause reads the option. With its error comes the value that risks least.
func ParsePause(text string) (Pause, error) {
	if pause := Pause(strings.TrimSpace(text)); slices.Contains([]Pause{PauseFirst, PauseNone, PauseAll}, pause) {
		return pause, nil
	}
	return PauseAll, fmt.Errorf("pause_after_unit_refresh: use first, none or all, not %q", text)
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
		u.Refused = u.Refused && !u.Begun
	case outdated || u.Running():
		return Upgrade{Revision: r.Revision, Planned: u.Prepared != "", Begun: begun, Refused: u.Refused && !begun, SameMajor: u.SameMajor}
	case u.Prepared != r.Revision:
		return Upgrade{}
	}
	return u
}

// Beside adds to a unit's own record what the leader's says of the same refresh.
func (u Upgrade) Beside(leader Upgrade) Upgrade {
	if u.Running() && u.Revision == leader.Revision {
		u.Planned, u.Begun, u.Resumed = u.Planned || leader.Planned, u.Begun || leader.Begun, u.Resumed || leader.Resumed
		u.Refused, u.SameMajor = leader.Refused, leader.SameMajor
	}
	return u
}

// Pod is a staying unit in a rollout.
type Pod struct {
	// Name is also that of the unit's node.
	Name    string
	Ordinal int
	UID     string
	// Current says that it has the rollout's revision. Going says that it is
	// terminating, or has yet to be made again.
	Current, Going bool
	// Ready says that it passes Kubernetes' probes.
	Ready bool
	// Up says that this very pod's node runs, and Joined that it is in the cluster.
	Up, Joined bool
	// Refused says that the unit will not start its image.
	Refused bool
	// Suspended says that the operator wants its node stopped.
	Suspended bool
	// Approved is the Outdated of the unit's approval of this revision, or zero.
	Approved int
	// Release is equal for pods with the same charm and image.
	Release string
}

// Rollout is an application's StatefulSet beside the cluster.
type Rollout struct {
	Revision string
	// Partition is negative while Kubernetes replaces only the pods that are deleted.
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

func (p Pod) outdated() bool { return !p.Current && !p.Going }

// Outdated lists the pods that still have another revision, from the highest.
func (r Rollout) Outdated() []Pod {
	return slices.DeleteFunc(slices.Clone(r.Pods), func(p Pod) bool { return !p.outdated() })
}

// Next returns the pod to replace next: the highest outdated one, unless another
// has no node. Juju runs no hook in an old pod that has been re-created, so that
// node may never start, and the rules would wait for it for ever.
func (r Rollout) Next() (Pod, bool) {
	// With no cluster to ask, a unit's report is too little to go out of turn on.
	if pod, found := r.first(func(p Pod) bool { return p.outdated() && r.Down(p) && (r.Elected || !p.Ready) && !p.Suspended }); found {
		return pod, true
	}
	return r.first(Pod.outdated)
}

// Forced returns the pod that the operator's force lets go: a suspended one, since
// any other would be the second that is down, or else the highest.
func (r Rollout) Forced() Pod {
	if pod, found := r.first(func(p Pod) bool { return p.outdated() && p.Suspended }); found {
		return pod
	}
	return r.Outdated()[0]
}

// Overdue returns the pod that Kubernetes should be replacing, if some pod is not
// ready. Releases 1.35.0 to 1.35.3 then replace none, not even the one that is not
// ready: https://github.com/kubernetes/kubernetes/issues/137409.
func (r Rollout) Overdue() (Pod, bool) {
	pod, _ := r.first(func(p Pod) bool { return !p.Current || !p.Ready || p.Going })
	_, unready := r.first(func(p Pod) bool { return !p.Ready })
	return pod, unready && pod.outdated() && r.Partition >= 0 && pod.Ordinal >= r.Partition
}

// Down reports whether replacing a pod would take nothing from the cluster.
func (r Rollout) Down(p Pod) bool {
	if r.Elected {
		return !p.Joined
	}
	// An election may be all that is missing. A silent pod's last report says Up.
	return !p.Up || !p.Ready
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
	exposed, found := r.first(func(p Pod) bool { return p.Ordinal < ordinal && p.outdated() })
	if !found {
		return r.Partition
	}
	return max(r.Partition, exposed.Ordinal+1)
}

// RestingPartition returns the partition between refreshes. Zero lets an upgrade
// of Juju roll the pods even if no hook can run, and stays valid at any scale.
// Above the highest ordinal, a refresh replaces no pod and fires no hook, so only
// a refused check puts it there.
func (u Upgrade) RestingPartition(r Rollout) int {
	if u.Prepared == "" || len(r.Pods) == 0 {
		return 0
	}
	if u.Refused {
		return r.Pods[0].Ordinal + 1
	}
	return r.Pods[0].Ordinal
}

// Pauses reports whether the operator has yet to approve of a new pod.
// Nobody is asked about a refresh that changes neither charm nor image, unless
// they planned it, nor about one that mends a refused image. Removing the new pod
// is no approval.
func (u Upgrade) Pauses(r Rollout, pause Pause) bool {
	next, more := r.Next()
	asks := u.Begun
	if first, found := r.firstNew(); found {
		asks = u.Planned || first.Release != next.Release
	}
	_, approved := r.first(func(p Pod) bool { return p.Approved > 0 && (pause == PauseFirst || p.Approved <= len(r.Outdated())) })
	approved = approved || pause == PauseNone || pause == PauseFirst && u.Resumed
	return asks && more && !approved && !next.Refused
}

// UpgradeBlocker is the rule that an upgrade adds to the restart rules. They pass
// over replicas with nowhere to go, as they must: none can go from a new node to
// an old one. This one keeps up a node on which such a shard depends.
func UpgradeBlocker(copies []api.Copy, members api.Members, dataNodes int, name string) string {
	replicated, elsewhere := map[shardID]bool{}, map[shardID]bool{}
	for _, one := range copies {
		if one.SearchOnly {
			continue
		}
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
