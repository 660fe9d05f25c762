package helper

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
)

const (
	idlePoll = 2 * time.Second
	// outdatedPause limits the notices while a node and its manager disagree.
	outdatedPause = 5 * time.Second
	eagerPoll     = 400 * time.Millisecond
)

// watch posts a notice, for which Juju runs a hook, whenever the node looks
// different, and at the times that the charm asked for. It decides nothing.
func watch(ctx context.Context) error {
	pebble, err := containers.Dial(os.Getenv("PEBBLE_SOCKET"))
	if err != nil {
		return err
	}
	image, err := load[node.Image](node.ImageFile)
	if err != nil {
		return err
	}
	alarm, probe := alarm{}, probe{url: api.URL(image.Host, node.HTTPPort)}
	exporter := newExporter(image)
	for {
		orders, err := load[node.Watch](node.WatchFile)
		if err != nil {
			return err
		}
		orders = orders.OrDefault()
		seen := probe.look(ctx, orders)
		exporter.follow(ctx, seen.run, probe.client(orders))
		if next, due := alarm.check(orders, seen, time.Now()); due {
			if err := pebble.Notify(node.WakeNotice); err != nil {
				return err
			}
			alarm = next
		}
		pause := idlePoll
		if orders.Every > 0 {
			pause = eagerPoll
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// sight is what the watcher compares from one look to the next.
type sight struct {
	run     string
	up      bool
	failing bool

	answers  bool
	elected  bool
	secured  bool
	health   string
	nodes    int
	settling bool
}

// alarm remembers the last notice.
type alarm struct {
	seen sight
	rang time.Time
}

func (a alarm) check(orders node.Watch, seen sight, now time.Time) (next alarm, due bool) {
	before, after := a.seen, seen
	if orders.Every == 0 {
		// Shards move all the time. That is news only to a charm that waits.
		before.settling, after.settling = false, false
	}
	due = a.rang.IsZero() || before != after ||
		orders.Every > 0 && now.Sub(a.rang) >= orders.Every ||
		orders.Outdated(seen.health, seen.nodes) && now.Sub(a.rang) >= outdatedPause ||
		a.rang.Before(orders.At) && !now.Before(orders.At)
	return alarm{seen, now}, due
}

// probe keeps its connection to the node for as long as the authorities stay.
type probe struct {
	url         string
	authorities string
	transport   *http.Transport
}

func (p *probe) client(orders node.Watch) *api.Client {
	if p.transport == nil || p.authorities != orders.Authorities {
		if p.transport != nil {
			p.transport.CloseIdleConnections()
		}
		p.authorities = orders.Authorities
		p.transport = api.NewTransport(api.TLSConfig(orders.Authorities, adminCertificate, time.Now))
	}
	return api.New(p.url, p.transport)
}

func (p *probe) look(ctx context.Context, orders node.Watch) sight {
	run, _ := load[node.Run](node.RunFile)
	failure, _ := load[node.Failure](node.FailureFile)
	seen := sight{run: run.ID, up: run.Up, failing: failure.Run != "" && failure.Run == run.ID}
	if !run.Up {
		return seen
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	client := p.client(orders)
	health, err := client.LocalHealth(ctx)
	if err != nil {
		return seen
	}
	seen.answers, seen.elected, seen.health, seen.nodes = true, health.Elected, health.Status, health.Nodes
	seen.settling = health.Moving() > 0 || health.Delayed > 0
	seen.secured, _ = client.Secured(ctx)
	return seen
}

// adminCertificate reads the files at each handshake, since the charm renews them.
func adminCertificate() (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(node.AdminCertFile, node.AdminKeyFile)
	if err != nil {
		return nil, fmt.Errorf("cannot load the admin certificate: %w", err)
	}
	return &pair, nil
}
