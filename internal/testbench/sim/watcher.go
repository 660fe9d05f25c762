package sim

import (
	"bytes"
	"context"
	"crypto/tls"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/fake/search"
)

// watcher is the helper's watch command, with the helper's own alarm.
type watcher struct {
	file   []byte
	orders node.Watch
	// connected is the node that it has an open connection to.
	connected *search.Node
	alarm     helper.Alarm
	// due is when it looks again, or when Pebble starts it again.
	due time.Time
}

// KillWatcher ends the watcher, as a notice that fails does. Pebble starts another.
func (u *Unit) KillWatcher() {
	u.Pebble.Exit(node.WatcherService)
	u.watcher.due = u.rig.now.Add(5 * time.Second)
}

func (u *Unit) tickWatcher() {
	w, now := &u.watcher, u.rig.now
	if u.Pebble.Down || now.Before(w.due) {
		return
	}
	if u.Pebble.Retry(node.WatcherService); u.Pebble.State(node.WatcherService) != containers.ServiceActive {
		return
	}
	if file, _ := u.Pebble.Files.Read(node.WatchFile); !bytes.Equal(file, w.file) {
		orders := load[node.Watch](u, node.WatchFile)
		if orders.Authorities != w.orders.Authorities {
			w.connected = nil
		}
		w.file, w.orders = file, orders
	}
	orders := w.orders.OrDefault()
	var due bool
	if w.alarm, due = w.alarm.Check(orders, u.look(), now); due {
		u.notify(node.WakeNotice)
	}
	w.due = now.Add(helper.Pause(orders))
}

// look spares the calls of the API, which would cost more than all hooks.
func (u *Unit) look() helper.Sight {
	seen := helper.See(u.launcher.run, node.Failure{Run: u.launcher.failed})
	if u.Node == nil || u.Node.Frozen || u.Node.RefusesRequests() || u.watcher.connected != u.Node && !u.connectWatcher() {
		return seen
	}
	return seen.Answered(api.Health(u.Node.Cluster().Health()), u.Node.Secured() && u.Node.Cluster().HasSecurityIndex(), u.Node.Cluster().RefusesWrites())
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
