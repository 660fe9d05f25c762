package telemetry

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/metrics"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

// metricsLabel is the application's secret with the scraper's password.
const metricsLabel = "metrics"

var (
	//go:embed alerts.yaml
	alertRules string
	//go:embed dashboard.json
	dashboard string
)

// offerMetrics is the leader's part. One hook commits a password to a secret. The
// next gives it to the scrapers, and its digest to the units, whose watchers then
// serve. It goes with the last relation, so a later scraper gets a new one.
func (p *Part) offerMetrics(context.Context) error {
	if !p.Peers.Joined || p.Unit.Authority == nil {
		return nil
	}
	related, err := p.prometheus.Related()
	if err != nil {
		return err
	}
	if len(related) == 0 {
		return p.withdrawMetrics()
	}
	secret, err := p.Juju.OwnSecret(metricsLabel)
	switch {
	case errors.Is(err, juju.ErrNotFound):
		p.Unit.WakeNow = true
		_, err = p.Juju.AddSecret(juju.AppOwned, metricsLabel, map[string]string{"version": unit.SecretVersion, "username": metrics.User, "password": pki.Password()})
		if err != nil {
			return err
		}
		return juju.Maintenance("creating a password for the scraper")
	case err != nil:
		return err
	case secret["version"] != unit.SecretVersion:
		return juju.Blocked("cannot use secret %q: %v", metricsLabel, stored.ErrNewer)
	}
	p.Peers.Shared.MetricsLogin = metrics.Digest(metrics.User, secret["password"])
	return p.prometheus.SetScrape(relations.Scrape{
		Charm: p.Charm.Metadata.Name, Port: metrics.Port, Path: metrics.Path,
		User: metrics.User, Password: secret["password"], CA: p.Unit.ServedAuthorities(), AlertRules: alertRules,
	})
}

func (p *Part) withdrawMetrics() error {
	if p.Peers.Shared.MetricsLogin == "" {
		return nil
	}
	id, err := p.Juju.OwnSecretID(metricsLabel)
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return err
	}
	p.Peers.Shared.MetricsLogin = ""
	return p.Secrets.Drop(id)
}

// serveMetrics tells the watcher whether to serve, and what only the charm knows.
func (p *Part) serveMetrics(context.Context) error {
	if !p.Peers.Joined || p.Node.Image.Version == "" {
		return nil
	}
	related, err := p.prometheus.Related()
	if err != nil {
		return err
	}
	if len(related) == 0 || p.Peers.Shared.MetricsLogin == "" {
		return p.Files.SetMetrics(nil)
	}
	if err := p.prometheus.SetTarget(p.Node.Image.Host); err != nil {
		return err
	}
	return p.Files.SetMetrics(&node.Metrics{
		Login: p.Peers.Shared.MetricsLogin, Cluster: p.Peers.Shared.Cluster.Name, Node: p.Juju.Unit.Pod(),
		Restarting: p.Peers.Own.Restarting, Suspended: p.Peers.Own.Suspended, Gauges: p.pluginGauges(),
	})
}

func (p *Part) pluginGauges() []node.Gauge {
	if p.Peers.Shared.Fleet.Member {
		// Plugins run on the main. What a former main remembers is out of date.
		return nil
	}
	var gauges []node.Gauge
	for _, plugin := range plugins.Builtin() {
		meter, ok := plugin.(plugins.Meter)
		if !ok {
			continue
		}
		name := plugin.Info().Name
		for _, gauge := range meter.Gauges(p.Peers.Shared.Plugins[name].Memory) {
			gauge.Name = strings.ReplaceAll(name, "-", "_") + "_" + gauge.Name
			gauges = append(gauges, node.Gauge(gauge))
		}
	}
	return gauges
}

func (p *Part) offerDashboard(context.Context) error {
	return p.grafana.SetDashboard(relations.Dashboard{Charm: p.Charm.Metadata.Name, Name: "opensearch", JSON: dashboard})
}

// forwardLogs has Pebble send the output of the node and the watcher, and the
// node's other logs, to each Loki unit. A new container has no layers, and gets
// them in its first pass.
func (p *Part) forwardLogs(context.Context) error {
	if p.Node.Image.Version == "" {
		return nil
	}
	urls, err := p.loki.Endpoints()
	// The relations step has reported an endpoint that is malformed.
	if err != nil && !errors.As(err, new(juju.Status)) {
		return err
	}
	if err := p.Files.ForwardLogs(loggingEndpoint, urls, p.loki.Labels(p.Charm.Metadata.Name)); err != nil {
		return err
	}
	related := len(urls) > 0
	// With no Loki, audit events still go to the container's output, which a site may collect.
	_, audits := p.Peers.Shared.Inputs().Settings["plugins.security.audit.type"]
	return errors.Join(
		p.Files.FollowLog("audit", "_audit.log", related || audits),
		p.Files.FollowLog("deprecation", "_deprecation.log", related),
		p.Files.FollowLog("search-slowlog", "_index_search_slowlog.log", related),
		p.Files.FollowLog("indexing-slowlog", "_index_indexing_slowlog.log", related),
	)
}
