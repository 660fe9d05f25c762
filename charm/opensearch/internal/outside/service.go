package outside

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

// lookEvery is how often the leader looks at a Service that has its address. No event
// tells when that changes, or when somebody deletes the Service.
const lookEvery = 5 * time.Minute

// maxNodes bounds the addresses of a node port, each of which costs a call and a name in every certificate.
const maxNodes = 10

func (p *Part) serviceName() string { return p.Juju.Unit.App() + "-external" }

// keepService makes, changes or deletes the Service, and publishes its endpoints.
func (p *Part) keepService(ctx context.Context) error {
	if p.Kubernetes == nil {
		return nil
	}
	keep, task := p.applyService, "keep"
	if p.Peers.Shared.Outside.Type == "" {
		keep, task = p.removeService, "delete"
	}
	err := keep(ctx)
	switch {
	case err == nil, errors.As(err, new(juju.Status)):
	case kube.Objection(err) != "":
		err = juju.Blocked("Kubernetes refuses the Service; change its options: %s", kube.Objection(err))
	case errors.Is(err, kube.ErrForbidden):
		// The rights may come after the last hook that juju trust causes, so the unit keeps looking.
		err = juju.Blocked("cannot %s the outside Service: run juju trust %s --scope=cluster", task, p.Juju.Unit.App())
	case errors.Is(err, kube.ErrForeign):
		err = juju.Blocked("Service %s is not this charm's: delete it, or reset expose_external", p.serviceName())
	default:
		err = fmt.Errorf("cannot %s the Service: %w", task, err)
	}
	p.troubles = append(p.troubles, trouble{label, err})
	return nil
}

func (p *Part) removeService(ctx context.Context) error {
	outside := &p.Peers.Shared.Outside
	outside.Endpoints, outside.Offered, outside.Nodes = nil, nil, nil
	// The note is lost if the hook that made the Service dies, or a leader of an older release erases it.
	if event := p.Juju.Event.Kind; !outside.HasService && event != juju.ConfigChanged && event != juju.LeaderElected {
		return nil
	}
	client, err := p.Kubernetes()
	if err == nil {
		err = client.Remove(ctx, p.Juju.Unit.App(), kube.ServiceKind, p.serviceName())
	}
	if err != nil && outside.HasService {
		return err
	}
	outside.HasService = false
	return nil
}

func (p *Part) applyService(ctx context.Context) error {
	outside, app := &p.Peers.Shared.Outside, p.Juju.Unit.App()
	client, err := p.Kubernetes()
	if err != nil {
		return err
	}
	// The node port is left out, so the one that Kubernetes chose stays.
	wanted := kube.Object{Meta: kube.Meta{Name: p.serviceName()}, Spec: fmt.Appendf(nil,
		`{"type":%q,"selector":{"app.kubernetes.io/name":%q},"ports":[{"name":"https","protocol":"TCP","port":%d,"targetPort":%[3]d}]}`,
		outside.Type, app, node.HTTPPort)}
	if outside.Type == loadBalancer {
		wanted.Annotations = outside.Annotations
	}
	service, err := client.Apply(ctx, app, kube.ServiceKind, wanted)
	// A call that got no answer may have made it.
	outside.HasService = outside.HasService || !errors.Is(err, kube.ErrForbidden) && !errors.Is(err, kube.ErrForeign)
	if err != nil {
		return err
	}
	var found []string
	switch {
	case service.Terminating():
		outside.Endpoints, outside.Offered = nil, nil
		return juju.Waiting("waiting for the former Service %s to go", p.serviceName())
	case outside.Type == loadBalancer:
		outside.Nodes = nil
		found, err = loadBalancerEndpoints(service)
	default:
		found, err = p.nodeEndpoints(ctx, client, service)
	}
	if err != nil {
		return err
	}
	// A status that waits has the watcher wake the charm.
	switch outside.Endpoints = found; {
	case len(found) > 0:
		p.Unit.WakeBy(p.Now().Truncate(lookEvery).Add(lookEvery))
		return nil
	case outside.Type == loadBalancer:
		return juju.Waiting("waiting for a load balancer's address; if this Kubernetes has none, use expose_external=nodeport")
	}
	return juju.Waiting("waiting for a ready Kubernetes node with a pod and an address")
}

func loadBalancerEndpoints(service kube.Object) ([]string, error) {
	var status struct {
		LoadBalancer struct {
			Ingress []struct{ IP, Hostname string }
		}
	}
	if len(service.Status) == 0 {
		return nil, nil
	}
	err := json.Unmarshal(service.Status, &status)
	var hosts []string
	for _, ingress := range status.LoadBalancer.Ingress {
		hosts = append(hosts, ingress.Hostname, ingress.IP)
	}
	return endpoints(hosts, node.HTTPPort), err
}

// nodeEndpoints names a Kubernetes node for each unit. Any would do, but there may be
// thousands, so it takes those of the pods. One stays for as long as it is ready: a pod
// that moves is no reason for new certificates, nor news to clients.
func (p *Part) nodeEndpoints(ctx context.Context, client unit.Kubernetes, service kube.Object) ([]string, error) {
	var spec struct {
		Ports []struct{ Port, NodePort int }
	}
	if err := json.Unmarshal(service.Spec, &spec); err != nil {
		return nil, err
	}
	port := 0
	for _, listed := range spec.Ports {
		if listed.Port == node.HTTPPort {
			port = listed.NodePort
		}
	}
	pods, err := client.Pods(ctx, p.Juju.Unit.App())
	if err != nil {
		return nil, err
	}
	outside := &p.Peers.Shared.Outside
	candidates := slices.Clone(outside.Nodes)
	for _, pod := range pods {
		if name := pod.Spec.NodeName; name != "" && !slices.Contains(candidates, name) {
			candidates = append(candidates, name)
		}
	}
	var names, hosts []string
	for i, name := range candidates {
		if i >= len(outside.Nodes) && len(names) >= min(len(p.Peers.Goal.Staying), maxNodes) {
			break
		}
		machine, err := client.Node(ctx, name)
		if err != nil && !errors.Is(err, kube.ErrNotFound) {
			return nil, err
		}
		if machine.Ready() {
			names, hosts = append(names, name), append(hosts, machine.Address())
		}
	}
	outside.Nodes = names
	return endpoints(hosts, port), nil
}

// endpoints returns host:port for each host that a certificate can name, sorted.
func endpoints(hosts []string, port int) (found []string) {
	for _, host := range hosts {
		if host, err := pki.ParseHost(host); err == nil {
			found = append(found, net.JoinHostPort(host, strconv.Itoa(port)))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
