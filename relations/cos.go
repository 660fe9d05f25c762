package relations

import (
	"context"

	"opensearch-charm/juju"
)

// offer is the providing side of an interface whose requirer asks for nothing.
type offer struct{ *Provider }

func newOffer(client *juju.Client, endpoint string, configure Callback) offer {
	return offer{NewProvider(client, endpoint, func(ctx context.Context, _ Requested) error { return configure(ctx) })}
}

// Related lists the relations of the endpoint.
func (o offer) Related() ([]juju.Relation, error) { return o.client.Relations(o.endpoint) }

func (o offer) publish(write func(*juju.Client, []juju.Relation) error) error {
	related, err := o.Related()
	if err != nil {
		return err
	}
	return write(o.client, related)
}

// Prometheus is the providing side of the prometheus_scrape interface.
type Prometheus struct{ offer }

// NewPrometheus returns the handler of an endpoint that scrapers relate to.
func NewPrometheus(client *juju.Client, endpoint string, configure Callback) *Prometheus {
	return &Prometheus{newOffer(client, endpoint, configure)}
}

// SetScrape gives every scraper the job and the rules, on the leader.
func (p *Prometheus) SetScrape(scrape Scrape) error { return p.publish(scrape.Publish) }

// SetTarget tells every scraper where this unit is scraped.
func (p *Prometheus) SetTarget(host string) error {
	return p.publish(func(client *juju.Client, related []juju.Relation) error {
		return PublishScrapeTarget(client, related, host)
	})
}

// Grafana is the providing side of the grafana_dashboard interface.
type Grafana struct{ offer }

// NewGrafana returns the handler of an endpoint that Grafana relates to.
func NewGrafana(client *juju.Client, endpoint string, configure Callback) *Grafana {
	return &Grafana{newOffer(client, endpoint, configure)}
}

// SetDashboard gives every Grafana the dashboard, on the leader.
func (g *Grafana) SetDashboard(dashboard Dashboard) error { return g.publish(dashboard.Publish) }
