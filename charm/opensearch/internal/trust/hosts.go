package trust

import (
	"context"

	"opensearch-charm/internal/pki"
)

// splitHosts tells the hosts that a certificate names from those that it lacks.
func splitHosts(pair pki.Pair, hosts []string) (named, lacking []string) {
	if len(hosts) == 0 {
		return nil, nil
	}
	leaf, err := pair.Leaf()
	for _, host := range hosts {
		if err == nil && leaf.VerifyHostname(host) == nil {
			named = append(named, host)
		} else {
			lacking = append(lacking, host)
		}
	}
	return named, lacking
}

// confirmHosts tells the leader by which outside hosts a client can verify this node.
func (p *Part) confirmHosts(context.Context) error {
	if !p.Node.Process.Up() || p.Node.Process.Live.Certificates.HTTP == p.Files.Staged.Certificates.HTTP {
		p.Peers.Own.Hosts = p.hosts
	}
	return nil
}
