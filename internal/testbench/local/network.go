package local

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"

	"opensearch-charm/internal/testbench/model"
)

// networks is how many values the second byte of a model's addresses can have. As
// many above those are for its Nodes.
const networks = 100

// claimNetwork picks a /24 of loopback addresses. A model holds its claim by
// listening on its controller's address, so no two models share one.
func claimNetwork(ctx context.Context) (netip.Prefix, net.Listener, error) {
	var err error
	for range 20 {
		controller := netip.AddrFrom4([4]byte{127, byte(16 + rand.IntN(networks)), byte(rand.IntN(256)), 1})
		var claim net.Listener
		if claim, err = new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(controller, 17070).String()); err == nil {
			return netip.PrefixFrom(controller, 24).Masked(), claim, nil
		}
	}
	return netip.Prefix{}, nil, fmt.Errorf("cannot claim loopback addresses: %w; stop whatever listens on port 17070 of every address", err)
}

// publishServices points the name of each application's Service at its lowest
// ready pod.
func (m *Machine) publishServices(pods []model.Pod) {
	addresses := map[string]string{}
	for _, p := range slices.Backward(pods) {
		if p.Ready {
			addresses[fmt.Sprintf("%s.%s.svc.cluster.local", p.App, m.Model.Name())] = p.Address
		}
	}
	for name := range m.services {
		if addresses[name] == "" {
			delete(m.services, name)
			m.report("", m.hosts.Remove(name))
		}
	}
	for name, address := range addresses {
		m.services[name] = true
		m.report("", m.hosts.Set(name, address))
	}
}
