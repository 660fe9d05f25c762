// Package live holds what the running cluster says, through its API.
package live

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"
	"syscall"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

const (
	probeTimeout  = 10 * time.Second
	searchTimeout = 20 * time.Second
)

// Node is what the workload knows of how to reach the nodes.
type Node interface {
	// Host returns the DNS name of a unit's pod.
	Host(juju.Unit) string
	// Roots returns the roots of every HTTP certificate that a node may be serving.
	Roots() string
}

// View is what a pass has learned from the API. Each fact is asked for once.
type View struct {
	unit.Base
	node Node
	seen
}

type seen struct {
	// Local calls this unit's node. It is nil unless the node answers.
	Local *api.Client
	// Silence is why a node that is up did not answer.
	Silence error
	// Joined says that the node is in a cluster with an elected manager.
	Joined bool

	// Closed lists the units that refused the connection as Cluster looked for a node.
	Closed []juju.Unit

	// Client calls a node that has joined, and Members is what that node sees.
	Client   *api.Client
	Members  api.Members
	searched bool
	// unelected counts the other nodes that answered, but have no manager.
	unelected int

	secured  *bool
	health   *api.Health
	settings *api.Settings
	copies   *[]api.Copy
}

// New returns a view that has yet to ask anything.
func New(base unit.Base, node Node) *View {
	v := &View{Base: base, node: node}
	unit.EachPass(base.Unit, &v.seen)
	return v
}

// once returns what is known, or asks. After a failure, the next caller asks again.
func once[T any](ctx context.Context, known **T, ask func(context.Context) (T, error)) (T, error) {
	if *known != nil {
		return **known, nil
	}
	value, err := ask(ctx)
	if err == nil {
		*known = &value
	}
	return value, err
}

// connect returns a client that logs in with an admin certificate made for this
// hook alone, which costs less than storing and renewing one.
func (v *View) connect(host string, now func() time.Time) *api.Client {
	login := sync.OnceValues(func() (*tls.Certificate, error) {
		pair, err := v.Unit.Authority.Issue(unit.AdminRequest(unit.AdminLifetime), v.Now())
		if err != nil {
			return nil, err
		}
		certificate, err := pair.TLS()
		return &certificate, err
	})
	return api.New(api.URL(host, node.HTTPPort), v.Transport(api.TLSConfig(v.node.Roots(), login, now)))
}

// Probe forgets what was seen, and asks this unit's node, if it is up, whom it sees.
func (v *View) Probe(ctx context.Context, up bool) {
	v.seen = seen{}
	if !up {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	client := v.connect(v.node.Host(v.Juju.Unit), v.Now)
	members, err := client.Members(ctx)
	var invalid x509.CertificateInvalidError
	if errors.As(err, &invalid) && invalid.Reason == x509.Expired {
		// No hook ran in time. To have the node load a new certificate we must
		// talk to it, so verify the old one as of its last moment.
		client = v.connect(v.node.Host(v.Juju.Unit), func() time.Time { return invalid.Cert.NotAfter })
		members, err = client.Members(ctx)
	}
	if err != nil {
		v.Silence = err
		return
	}
	v.Local, v.Joined = client, members.Manager != ""
	if v.Joined {
		v.searched, v.Client, v.Members = true, client, members
	}
}

// Cluster returns a client of a node that is in a cluster with an elected
// manager: this unit's, or else any. It returns nil if there is none.
func (v *View) Cluster(ctx context.Context) *api.Client {
	if v.searched {
		return v.Client
	}
	// A dying unit hears no news of its peers, so it tries them all.
	return v.search(ctx, v.Unit.Draining)
}

// AnyCluster is Cluster, but also tries the nodes whose units have yet to say that they are up.
func (v *View) AnyCluster(ctx context.Context) *api.Client {
	if client := v.Cluster(ctx); client != nil {
		return client
	}
	return v.search(ctx, true)
}

func (v *View) search(ctx context.Context, all bool) *api.Client {
	v.searched, v.unelected = true, 0
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	for _, other := range v.Peers.EveryUnit() {
		if other == v.Juju.Unit || !v.Peers.Others[other].Up && !all {
			continue
		}
		client := v.connect(v.node.Host(other), v.Now)
		attempt, cancel := context.WithTimeout(ctx, probeTimeout)
		members, err := client.Members(attempt)
		cancel()
		if errors.Is(err, syscall.ECONNREFUSED) {
			v.Closed = append(v.Closed, other)
		}
		if err == nil && members.Manager != "" {
			v.Client, v.Members = client, members
			break
		}
		if err == nil {
			v.unelected++
		}
	}
	return v.Client
}

// SecuredCluster is Cluster, once the security plugin has loaded its users.
func (v *View) SecuredCluster(ctx context.Context) (*api.Client, error) {
	client := v.Cluster(ctx)
	if client == nil {
		return nil, nil
	}
	if secured, err := once(ctx, &v.secured, client.Secured); !secured {
		return nil, err
	}
	return client, nil
}

// The facts below may be asked for only once Cluster has returned a client.

// Health returns the cluster's health.
func (v *View) Health(ctx context.Context) (api.Health, error) {
	return once(ctx, &v.health, v.Client.Health)
}

// Copies lists the copies of every shard.
func (v *View) Copies(ctx context.Context) ([]api.Copy, error) {
	return once(ctx, &v.copies, v.Client.Copies)
}

// Departures says which nodes have left or are leaving.
func (v *View) Departures(ctx context.Context) (map[string]cluster.Departure, error) {
	settings, err := v.Settings(ctx)
	if err != nil {
		return nil, err
	}
	return cluster.Departures(settings)
}

// Settings implements cluster.SettingsAPI.
func (v *View) Settings(ctx context.Context) (api.Settings, error) {
	return once(ctx, &v.settings, v.Client.Settings)
}

// Defaults implements cluster.SettingsAPI.
func (v *View) Defaults(ctx context.Context) (setting.Map, error) {
	return v.Client.Defaults(ctx)
}

// UpdateSettings implements cluster.SettingsAPI.
func (v *View) UpdateSettings(ctx context.Context, update api.Update) error {
	if update.Empty() {
		return nil
	}
	v.Outdate()
	return v.Client.UpdateSettings(ctx, update)
}

// Outdate drops the facts that a write to the cluster may change.
func (v *View) Outdate() {
	v.settings, v.health, v.copies = nil, nil, nil
}

// OthersAreThere reports whether this unit's node has somebody to join: a cluster
// with an elected manager, or else every other node.
func (v *View) OthersAreThere(ctx context.Context) bool {
	return v.Cluster(ctx) != nil || v.unelected == len(v.Peers.EveryUnit())-1
}
