package sim

import (
	"bytes"
	"context"
	"crypto/tls"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/fake/search"
	"opensearch-charm/internal/node"
)

// watcher is the helper's watch command.
type watcher struct {
	file   []byte
	orders node.Watch
	// connected is the node that it has an open connection to.
	connected *search.Node
	seen      sight
	rang      time.Time
}

type sight struct {
	run                                              string
	up, failing, answers, elected, secured, settling bool
	health                                           string
	nodes                                            int
}

func (u *Unit) tickWatcher() {
	if u.Pebble.Down || u.Pebble.State(node.WatcherService) != containers.ServiceActive {
		return
	}
	w, now := &u.watcher, u.rig.now
	if file, _ := u.Pebble.Files.Read(node.WatchFile); !bytes.Equal(file, w.file) {
		orders := load[node.Watch](u, node.WatchFile).OrDefault()
		if orders.Authorities != w.orders.Authorities {
			w.connected = nil
		}
		w.file, w.orders = file, orders
	}
	seen := u.look()
	before := w.seen
	if w.orders.Every == 0 {
		before.settling = seen.settling
	}
	timed := w.orders.Every > 0 && now.Sub(w.rang) >= w.orders.Every || w.rang.Before(w.orders.At) && !now.Before(w.orders.At)
	if timed || w.rang.IsZero() || before != seen {
		w.seen, w.rang = seen, now
		u.notify(node.WakeNotice)
	}
}

func (u *Unit) look() sight {
	run := u.launcher.run
	seen := sight{run: run.ID, up: run.Up, failing: run.ID != "" && u.launcher.failed == run.ID}
	if u.Node == nil || u.Node.Frozen || u.watcher.connected != u.Node && !u.connectWatcher() {
		return seen
	}
	health := u.Node.Cluster().Health()
	seen.answers, seen.secured = true, u.Node.Secured()
	seen.elected, seen.health, seen.nodes = health.Elected, health.Status, health.Nodes
	seen.settling = health.Relocating+health.Initializing+health.Delayed > 0
	return seen
}

// connectWatcher makes a real call, which proves the watcher's certificates.
func (u *Unit) connectWatcher() bool {
	login := func() (*tls.Certificate, error) {
		cert, _ := u.Pebble.Files.Read(node.AdminCertFile)
		key, _ := u.Pebble.Files.Read(node.AdminKeyFile)
		pair, err := tls.X509KeyPair(cert, key)
		return &pair, err
	}
	transport := u.rig.Search.Transport(api.TLSConfig(u.watcher.orders.Authorities, login, u.rig.Now))
	if _, err := api.New(api.URL(u.pod.FQDN, node.HTTPPort), transport).LocalHealth(context.Background()); err != nil {
		return false
	}
	u.watcher.connected = u.Node
	return true
}
