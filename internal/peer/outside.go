package peer

import (
	"net"
	"slices"
)

// Outside is how an application is reached from outside the Kubernetes cluster. Each
// application of a large deployment has its own.
type Outside struct {
	// The last good values of the options. Type is that of the Service, or empty for none.
	Type        string            `json:"type,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	ExtraHosts  []string          `json:"extra-hosts,omitempty"`

	// HasService says that the Service may exist.
	HasService bool `json:"has-service,omitempty"`
	// Nodes are the Kubernetes nodes whose addresses a node port is given with.
	Nodes []string `json:"nodes,omitempty"`
	// Endpoints are the Service's, as host:port. Offered are those that clients have,
	// which follow once the nodes' certificates name them.
	Endpoints []string `json:"endpoints,omitempty"`
	Offered   []string `json:"offered,omitempty"`
	// Ingress is the URL that the provider of an ingress has given.
	Ingress string `json:"ingress,omitempty"`
}

// ServiceHosts returns the hosts of the endpoints, offered or not, sorted.
func (o Outside) ServiceHosts() (hosts []string) {
	for _, endpoint := range slices.Concat(o.Endpoints, o.Offered) {
		host, _, _ := net.SplitHostPort(endpoint)
		hosts = append(hosts, host)
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// Hosts returns the names and addresses that the HTTP certificates are to have, sorted.
func (o Outside) Hosts() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.ExtraHosts, o.ServiceHosts()))))
}
