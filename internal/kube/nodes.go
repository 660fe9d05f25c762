package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ZoneLabel is the label in which a Node has its zone.
const ZoneLabel = "topology.kubernetes.io/zone"

// Node is a machine that runs pods.
type Node struct {
	Meta `json:"metadata"`
	Spec struct {
		// Unschedulable says that it is cordoned.
		Unschedulable bool
	}
	Status struct {
		Addresses  []NodeAddress
		Conditions []Condition
	}
}

// Ready reports whether the Node's kubelet says that it is healthy.
func (n Node) Ready() bool { return slices.Contains(n.Status.Conditions, Condition{"Ready", "True"}) }

// NodeAddress is one of a Node's names or addresses.
type NodeAddress struct{ Type, Address string }

// Address returns that by which the Node is likeliest to be reached from outside the cluster, or "".
func (n Node) Address() string {
	for _, kind := range []string{"ExternalIP", "InternalIP", "ExternalDNS", "Hostname"} {
		for _, listed := range n.Status.Addresses {
			if listed.Type == kind {
				return listed.Address
			}
		}
	}
	return ""
}

// Node returns a Node.
func (c *Client) Node(ctx context.Context, name string) (Node, error) {
	return as[Node](c.global("", "nodes").Get(ctx, name, metav1.GetOptions{}))
}
