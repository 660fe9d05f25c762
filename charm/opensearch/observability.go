package opensearch

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	"opensearch-charm/containers"
	"opensearch-charm/internal/metrics"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

// These relations belong to each application, main or member. Their steps run
// even after a halt, since a unit in trouble is the one to watch.
const (
	metricsEndpoint   = "metrics-endpoint"
	dashboardEndpoint = "grafana-dashboard"
	loggingEndpoint   = "logging"

	// metricsLabel is the application's secret with the scraper's password.
	metricsLabel = "metrics"
)

var (
	//go:embed observability_alerts.yaml
	alertRules string
	//go:embed observability_dashboard.json
	dashboard string
)

// offerMetrics is the leader's part. One hook commits a password to a secret. The
// next gives it to the scrapers, and its digest to the units, whose watchers then
// serve. It goes with the last relation, so a later scraper gets a new one.
func (o *operator) offerMetrics(context.Context) error {
	if !o.joinedPeers || o.authority == nil {
		return nil
	}
	related, err := o.Juju.Relations(metricsEndpoint)
	if err != nil {
		return err
	}
	if len(related) == 0 {
		return o.withdrawMetrics()
	}
	secret, err := o.Juju.OwnSecret(metricsLabel)
	switch {
	case errors.Is(err, juju.ErrNotFound):
		o.wakeNow = true
		_, err = o.Juju.AddSecret(juju.AppOwned, metricsLabel, map[string]string{"version": secretVersion, "username": metrics.User, "password": pki.Password()})
		if err != nil {
			return err
		}
		return juju.Maintenance("creating a password for the scraper")
	case err != nil:
		return err
	case secret["version"] != secretVersion:
		return juju.Blocked("cannot use secret %q: %v", metricsLabel, stored.ErrNewer)
	}
	o.shared.MetricsLogin = metrics.Digest(metrics.User, secret["password"])
	return relations.Scrape{
		Charm: o.Metadata.Name, Port: metrics.Port, Path: metrics.Path,
		User: metrics.User, Password: secret["password"], CA: o.servedAuthorities(), AlertRules: alertRules,
	}.Publish(o.Juju, related)
}

func (o *operator) withdrawMetrics() error {
	if o.shared.MetricsLogin == "" {
		return nil
	}
	id, err := o.Juju.OwnSecretID(metricsLabel)
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return err
	}
	o.shared.MetricsLogin = ""
	return o.dropSecret(id)
}

// serveMetrics tells the watcher whether to serve, and what only the charm knows.
func (o *operator) serveMetrics(context.Context) error {
	if !o.joinedPeers || o.image.Version == "" {
		return nil
	}
	var related []juju.Relation
	if o.shared.MetricsLogin != "" {
		var err error
		if related, err = o.Juju.Relations(metricsEndpoint); err != nil {
			return err
		}
	}
	if len(related) == 0 {
		return o.container.Remove(node.MetricsFile)
	}
	if err := relations.PublishScrapeTarget(o.Juju, related, o.image.Host); err != nil {
		return err
	}
	served := o.nodePair("http")
	return writeRecord(o.container, node.MetricsFile, node.Metrics{
		Login: o.shared.MetricsLogin, Cluster: o.shared.Cluster.Name, Node: o.Juju.Unit.Pod(),
		HTTPCertFile: served.cert.Path, HTTPKeyFile: served.key.Path, TransportCertFile: o.nodePair("transport").cert.Path,
		Restarting: o.own.Restarting, Suspended: o.own.Suspended, Gauges: o.pluginGauges(),
	})
}

func (o *operator) pluginGauges() []node.Gauge {
	if o.shared.Fleet.Member {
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
		for _, gauge := range meter.Gauges(o.shared.Plugins[name].Memory) {
			gauge.Name = strings.ReplaceAll(name, "-", "_") + "_" + gauge.Name
			gauges = append(gauges, node.Gauge(gauge))
		}
	}
	return gauges
}

func (o *operator) offerDashboard(context.Context) error {
	related, err := o.Juju.Relations(dashboardEndpoint)
	if err != nil {
		return err
	}
	return relations.Dashboard{Charm: o.Metadata.Name, Name: "opensearch", JSON: dashboard}.Publish(o.Juju, related)
}

// forwardLogs has Pebble send the output of the node and the watcher to each
// Loki unit. A new container has no layers, and gets them in its first pass.
func (o *operator) forwardLogs(context.Context) error {
	if o.image.Version == "" {
		return nil
	}
	urls, err := o.loki.Endpoints()
	// The relations step has reported an endpoint that is malformed.
	if err != nil && !errors.As(err, new(juju.Status)) {
		return err
	}
	targets := map[string]containers.LogTarget{}
	for unit, url := range urls {
		targets[string(unit)] = containers.LogTarget{Type: "loki", Location: url, Services: []string{"all"}, Labels: o.loki.Labels(o.Metadata.Name)}
	}
	return o.container.SetLogTargets(loggingEndpoint, targets)
}
