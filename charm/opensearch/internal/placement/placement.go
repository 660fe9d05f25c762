// Package placement learns on which Kubernetes node, and in which zone, the pod runs.
//
//  1. Each new pod asks Kubernetes, since it may be in another zone than the last.
//  2. A zone that is known goes into the node's file, whatever zone_awareness says. So
//     turning that on restarts only the nodes that started without theirs.
//  3. The main's leader turns allocation awareness on once every node of every
//     application has its zone, since a node with none would get no shards.
//  4. From then on, a node that cannot learn its zone starts in that of its last pod,
//     or else in cluster.UnknownZone.
package placement

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// Part tells the peers where this unit is.
type Part struct{ workload.Base }

// New returns the part.
func New(base workload.Base) *Part { return &Part{base} }

// Observe finds the pod's place, before the node's files are written.
func (p *Part) Observe() []charm.Step {
	return []charm.Step{{Name: "zone", Run: p.observePlace}}
}

func (p *Part) observePlace(ctx context.Context) (err error) {
	place, event := &p.Peers.Own.Place, p.Juju.Event.Kind
	wanted := p.Peers.Shared.ZoneAware || p.Unit.Options.ZoneAwareness && !p.Peers.Shared.Fleet.Member
	known := func() bool { return place.Zone != "" && !place.Guessed }
	// A hook that wrote the files may have died before Juju took its databag.
	moved := p.Files.Fresh() || event == juju.UpgradeCharm
	missed := wanted || event == juju.UpdateStatus && p.Peers.Shared.Heap.Profile == node.Production
	if moved || event == juju.ConfigChanged || !known() && missed {
		var found peer.Place
		found, err = p.locate(ctx)
		switch elsewhere := found.Host != place.Host && (moved || found.Host != ""); {
		case found.Zone != "", elsewhere && !wanted:
			*place = found
		case elsewhere:
			// Most volumes keep a pod in their zone, and a zone of its own would draw shards to it.
			*place = peer.Place{Host: found.Host, Zone: place.Zone, Guessed: place.Zone != ""}
		}
	}
	run := p.Node.Process.Run
	place.Pending = place.Zone != "" && p.Node.Process.Active && run.ID != "" && run.Boot.Zone != place.Zone

	switch {
	case !wanted || known():
		return nil
	case errors.Is(err, kube.ErrForbidden):
		return p.Unit.NeedTrust(cluster.ZoneSource)
	case err != nil:
		return fmt.Errorf("cannot learn the pod's zone: %w", err)
	}
	return juju.Blocked("its Kubernetes node has no zone: add the label %s, or reset %s; the node is %s", kube.ZoneLabel, cluster.ZoneSource, place.Host)
}

// locate returns what it has learned, also with an error. The host needs no trust.
func (p *Part) locate(ctx context.Context) (peer.Place, error) {
	client, err := p.Unit.Kube()
	if err != nil {
		return peer.Place{}, err
	}
	pod, err := client.Pod(ctx, p.Juju.Unit.Pod())
	if err != nil {
		return peer.Place{}, err
	}
	host, err := client.Node(ctx, pod.Spec.NodeName)
	// From 1.35 on, Kubernetes copies the label to the pod.
	return peer.Place{Host: pod.Spec.NodeName, Zone: cmp.Or(host.Labels[kube.ZoneLabel], pod.Labels[kube.ZoneLabel])}, err
}
