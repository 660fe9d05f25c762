package kube

import (
	"context"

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
}

// Node returns a Node.
func (c *Client) Node(ctx context.Context, name string) (Node, error) {
	return as[Node](c.global("", "nodes").Get(ctx, name, metav1.GetOptions{}))
}
