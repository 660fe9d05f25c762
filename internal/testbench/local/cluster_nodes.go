package local

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/model"
)

// The Nodes take turns at the zones, so node-0 and node-3 are in zone-a.
const (
	nodeCount = 6
	zoneCount = 3
)

func nodeName(number int) string { return "node-" + strconv.Itoa(number) }

// nodeAddress is in a /24 that goes with the model's, and that no model has for its pods.
func (c *cluster) nodeAddress(number int) netip.Addr {
	address := c.address.Addr().As4()
	address[1], address[3] = address[1]+networks, byte(1+number)
	return netip.AddrFrom4(address)
}

// publishNodes registers the Nodes, as their kubelets would.
func (c *cluster) publishNodes(ctx context.Context) (err error) {
	for number := range nodeCount {
		name := nodeName(number)
		_, createErr := c.create(ctx, nodes, fields{
			"metadata": fields{"name": name, "labels": fields{"kubernetes.io/hostname": name, kube.ZoneLabel: "zone-" + string(rune('a'+number%zoneCount))}},
			"status": fields{
				"conditions": []fields{{"type": "Ready", "status": "True"}},
				"addresses":  []fields{{"type": "InternalIP", "address": c.nodeAddress(number).String()}, {"type": "Hostname", "address": name}},
			},
		})
		// The API server taints a new Node as not ready.
		err = errors.Join(err, createErr, c.patch(ctx, c.path(nodes, name), fields{"spec": fields{"taints": nil}}))
	}
	return err
}

// bindPod is the scheduler. It gives a pod the Node of its ordinal, or the next that
// is not cordoned. While there is none, the pod stays Pending.
func (c *cluster) bindPod(ctx context.Context, p model.Pod, record *podRecord, seen observed) error {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(p.Hostname, p.App+"-"))
	if err != nil {
		return err
	}
	for next := range nodeCount {
		number := (ordinal + next) % nodeCount
		node, exists := seen.nodes[nodeName(number)]
		if !exists || node.Spec.Unschedulable {
			continue
		}
		binding := fields{"metadata": fields{"name": p.Hostname}, "target": fields{"kind": "Node", "name": node.Name}}
		if err = c.api.Do(ctx, http.MethodPost, c.path(pods, p.Hostname)+"/binding", binding, nil); err == nil {
			record.host = c.nodeAddress(number)
		}
		break
	}
	return err
}
