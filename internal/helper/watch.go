package helper

import (
	"context"
	"crypto/tls"
	"net/http"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
)

// watch posts a notice, for which Juju runs a hook, whenever the node looks
// different, and at the times that the charm asked for. It decides nothing.
func (c container) watch(ctx context.Context, notify func(key string) error, pause func(node.Watch) time.Duration) error {
	image, err := need[node.Image](c.root + node.ImageFile)
	if err != nil {
		return err
	}
	alarm, probe := Alarm{}, probe{container: c, url: api.URL(image.Host, c.httpPort)}
	exporter := c.newExporter(image)
	for ctx.Err() == nil {
		// A record that cannot be read is none, and the pass that follows writes another.
		watch, _ := load[node.Watch](c.root + node.WatchFile)
		watch = watch.OrDefault()
		seen := probe.look(ctx, watch)
		exporter.follow(ctx, seen.run, probe.client(watch))
		var due bool
		if alarm, due = alarm.Check(watch, seen, time.Now()); c.noteFull() || due {
			// After a failure Pebble starts another watcher, to which all that it sees is news.
			if err := notify(node.WakeNotice); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause(watch)):
		}
	}
	return nil
}

// probe keeps its connection to the node for as long as the authorities stay.
type probe struct {
	container
	url         string
	authorities string
	transport   *http.Transport
}

func (p *probe) client(watch node.Watch) *api.Client {
	if p.transport == nil || p.authorities != watch.Authorities {
		if p.transport != nil {
			p.transport.CloseIdleConnections()
		}
		p.authorities = watch.Authorities
		p.transport = api.NewTransport(api.TLSConfig(watch.Authorities, p.adminCertificate, time.Now))
	}
	return api.New(p.url, p.transport)
}

func (p *probe) look(ctx context.Context, watch node.Watch) Sight {
	run, _ := load[node.Run](p.root + node.RunFile)
	failure, _ := load[node.Failure](p.root + node.FailureFile)
	seen := See(run, failure)
	if !run.Up {
		return seen
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	client := p.client(watch)
	health, err := client.LocalHealth(ctx)
	if err != nil {
		return seen
	}
	secured, _ := client.Secured(ctx)
	members, _ := client.Members(ctx)
	return seen.Answered(health, secured && members.SecurityIndex, members.Blocks.RefuseWrites())
}

// adminCertificate reads the files at each handshake, since the charm renews them.
func (c container) adminCertificate() (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(c.root+node.AdminCertFile, c.root+node.AdminKeyFile)
	return &pair, err
}
