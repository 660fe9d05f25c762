package opensearch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"sync"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/setting"
)

const (
	probeTimeout  = 10 * time.Second
	searchTimeout = 20 * time.Second
)

// view is what a pass has learned from the API. Each fact is asked for once.
type view struct {
	// local calls this unit's node. It is nil unless the node answers.
	local *api.Client
	// silence is why a node that is up did not answer.
	silence error
	// joined says that the node is in a cluster with an elected manager.
	joined bool
	// identityIsNew says that this hook chose the cluster, and has yet to commit it.
	identityIsNew bool

	// client calls a node that has joined, and members is what that node sees.
	searched bool
	client   *api.Client
	members  api.Members

	secured  fact[bool]
	admin    fact[*api.User]
	health   fact[api.Health]
	settings fact[api.Settings]
	copies   []api.Copy
}

// connect returns a client that logs in with an admin certificate made for this
// hook alone, which costs less than storing and renewing one.
func (o *operator) connect(host string, now func() time.Time) *api.Client {
	// A call that was made ahead may outlast the pass, and with it o.authority.
	authority := o.authority
	login := sync.OnceValues(func() (*tls.Certificate, error) {
		pair, err := authority.Issue(adminRequest(24*time.Hour), o.now())
		if err != nil {
			return nil, err
		}
		certificate, err := pair.TLS()
		return &certificate, err
	})
	return api.New(api.URL(host, node.HTTPPort), o.transport(api.TLSConfig(o.trusted(), login, now)))
}

// trusted returns the roots of every HTTP certificate that a node may be serving.
func (o *operator) trusted() string {
	return pki.Bundle(o.authority.CertPEM(), o.servedAuthorities(), o.process.live.Certificates.Authority, o.staged.Certificates.Authority)
}

// servedAuthorities returns the roots of the HTTP certificates that the units
// serve or are about to. While those change hands, clients need both old and new.
func (o *operator) servedAuthorities() string {
	var roots []string
	for _, unit := range o.everyUnit() {
		if _, heard := o.units[unit]; !heard && unit != o.Juju.Unit && slices.Contains(o.plan.Leaving, unit) {
			// It has left the peers, and is no longer among the clients' endpoints.
			continue
		}
		report := o.report(unit)
		roots = append(roots, cmp.Or(report.Authority, o.authority.CertPEM()), cmp.Or(report.NextAuthority, o.authority.CertPEM()))
	}
	return pki.Bundle(roots...)
}

// probeNode asks this unit's node whom it sees.
func (o *operator) probeNode(ctx context.Context) {
	o.view = view{identityIsNew: o.view.identityIsNew}
	if !o.process.up() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	client := o.connect(o.image.Host, o.now)
	members, err := client.Members(ctx)
	var invalid x509.CertificateInvalidError
	if errors.As(err, &invalid) && invalid.Reason == x509.Expired {
		// No hook ran in time. To have the node load a new certificate we must
		// talk to it, so verify the old one as of its last moment.
		client = o.connect(o.image.Host, func() time.Time { return invalid.Cert.NotAfter })
		members, err = client.Members(ctx)
	}
	if err != nil {
		o.view.silence = err
		return
	}
	o.view.local, o.view.joined = client, members.Manager != ""
	if o.view.joined {
		o.view.searched, o.view.client, o.view.members = true, client, members
	}
}

// cluster returns a client of a node that is in a cluster with an elected
// manager: this unit's, or else any. It returns nil if there is none.
func (o *operator) cluster(ctx context.Context) *api.Client {
	if o.view.searched {
		return o.view.client
	}
	o.view.searched = true
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	for _, unit := range o.everyUnit() {
		// A dying unit hears no news of its peers, so it tries them all.
		if unit == o.Juju.Unit || !o.units[unit].Up && !o.draining {
			continue
		}
		client := o.connect(o.host(unit), o.now)
		attempt, cancel := context.WithTimeout(ctx, probeTimeout)
		members, err := client.Members(attempt)
		cancel()
		if err == nil && members.Manager != "" {
			o.view.client, o.view.members = client, members
			break
		}
	}
	return o.view.client
}

// securedCluster is cluster, once the security plugin has loaded its users.
func (o *operator) securedCluster(ctx context.Context) (*api.Client, error) {
	client := o.cluster(ctx)
	if client == nil {
		return nil, nil
	}
	if secured, err := o.view.secured.get(ctx, client.Secured); !secured {
		return nil, err
	}
	return client, nil
}

// The facts below may be asked for only once cluster has returned a client.

func (o *operator) health(ctx context.Context) (api.Health, error) {
	return o.view.health.get(ctx, o.view.client.Health)
}

func (o *operator) copies(ctx context.Context) ([]api.Copy, error) {
	var err error
	if o.view.copies == nil {
		o.view.copies, err = o.view.client.Copies(ctx)
	}
	return o.view.copies, err
}

func (o *operator) roster() cluster.Roster {
	return cluster.Roster{
		Members:   o.view.members,
		Staying:   nodeNames(o.fleet.Staying),
		Leaving:   nodeNames(o.fleet.Leaving),
		Suspended: nodeNames(o.suspended()),
	}
}

// Settings implements cluster.SettingsAPI.
func (v *view) Settings(ctx context.Context) (api.Settings, error) {
	return v.settings.get(ctx, v.client.Settings)
}

// Defaults implements cluster.SettingsAPI.
func (v *view) Defaults(ctx context.Context) (setting.Map, error) {
	return v.client.Defaults(ctx)
}

// UpdateSettings implements cluster.SettingsAPI.
func (v *view) UpdateSettings(ctx context.Context, update api.Update) error {
	if update.Empty() {
		return nil
	}
	v.outdate()
	return v.client.UpdateSettings(ctx, update)
}

// outdate drops the facts that a write to the cluster may change.
func (v *view) outdate() {
	v.settings, v.health, v.copies = nil, nil, nil
}
