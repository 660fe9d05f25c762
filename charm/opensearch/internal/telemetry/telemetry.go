// Package telemetry tells how the cluster is: in the status, in metrics and in logs.
package telemetry

import (
	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/relations"
)

// These relations belong to each application, main or member.
const (
	metricsEndpoint   = "metrics-endpoint"
	dashboardEndpoint = "grafana-dashboard"
	loggingEndpoint   = "logging"
)

// Part reports the cluster's health, and serves the observability stack.
type Part struct {
	workload.Base
	prometheus *relations.Prometheus
	grafana    *relations.Grafana
	loki       *relations.Loki
}

// New takes over those endpoints, and the actions status-detail and diagnose.
func New(base workload.Base) *Part {
	p := &Part{
		Base:       base,
		prometheus: relations.NewPrometheus(base.Juju, metricsEndpoint, base.Charm.Configure),
		grafana:    relations.NewGrafana(base.Juju, dashboardEndpoint, base.Charm.Configure),
		loki:       relations.NewLoki(base.Juju, loggingEndpoint, base.Charm.Configure),
	}
	p.Charm.SetRelation(p.prometheus)
	p.Charm.SetRelation(p.grafana)
	p.Charm.SetRelation(p.loki)
	p.Charm.OnAction("status-detail", p.statusDetail)
	p.Charm.OnAction("diagnose", p.diagnose)
	return p
}

// Health says what is wrong with the cluster, as this node sees it.
func (p *Part) Health() []charm.Step {
	return []charm.Step{
		{Name: "cluster", Run: p.WithFiles(p.reportHealth)},
		{Name: "volume", Run: p.reportVolumes},
		{Name: "spread", Run: p.OnLeader(p.reportSpread)},
	}
}

// Publish serves the relations even after a halt, since a unit in trouble is the one to watch.
func (p *Part) Publish() []charm.Step {
	return []charm.Step{
		{Name: metricsEndpoint, Run: p.OnLeader(p.offerMetrics), Always: true},
		{Name: metricsEndpoint, Run: p.serveMetrics, Always: true},
		{Name: dashboardEndpoint, Run: p.OnLeader(p.offerDashboard), Always: true},
		{Name: loggingEndpoint, Run: p.forwardLogs, Always: true},
	}
}
