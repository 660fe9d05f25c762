// Package unit holds what Juju says to this unit: its options, its peers' data and
// the application's secrets. Every other package of the charm builds on it.
package unit

import (
	"context"
	"crypto/tls"
	"io/fs"
	"net/http"
	"time"

	"opensearch-charm/charm"
	"opensearch-charm/juju"
)

// World is what the charm touches beside Juju and Pebble.
type World struct {
	Now       func() time.Time
	Sleep     func(context.Context, time.Duration) error
	Transport func(*tls.Config) http.RoundTripper
	// HashCost is that of bcrypt, which takes zero for its default.
	HashCost int
	// Kubernetes may be nil in a test that is not about it.
	Kubernetes func() (Kubernetes, error)
}

// Base is what every package of the charm has at hand.
type Base struct {
	World
	Charm *charm.Charm
	Juju  *juju.Client
	// Dir is the charm's folder.
	Dir     fs.FS
	Unit    *Unit
	Peers   *Peers
	Secrets *Secrets
}

// Unit is what holds for this unit alone.
type Unit struct {
	Base
	// Draining is set while a leaving unit hands over its shards.
	Draining bool
	resets   []func()
	pass
}

type pass struct {
	Options Options
	Leader  bool
	// LeadsMain says that this is the leader of the main application, which does
	// all the work on the cluster.
	LeadsMain bool
	// Authority is nil until the application's secrets have been read.
	Authority *Authority
	// WakeNow asks for a pass after this hook, and WakeAt for one by that time.
	WakeNow bool
	WakeAt  time.Time
	// Awaited labels what the pass waits for with no status that says so.
	Awaited []string
}

// New returns the base of one hook. Nothing is read before the first pass.
func New(c *charm.Charm, dir fs.FS, world World) Base {
	base := Base{World: world, Charm: c, Juju: c.Juju, Dir: dir, Unit: new(Unit), Peers: &Peers{self: c.Juju.Unit}, Secrets: &Secrets{Juju: c.Juju}}
	base.Unit.Base = base
	return base
}

// EachPass has state set to its zero value whenever a pass begins. A drain runs
// many passes in one hook.
func EachPass[T any](u *Unit, state *T) {
	u.resets = append(u.resets, func() { *state = *new(T) })
}

// WakeBy asks for a pass no later than the given time.
func (u *Unit) WakeBy(at time.Time) {
	if u.WakeAt.IsZero() || at.Before(u.WakeAt) {
		u.WakeAt = at
	}
}

// Report records a finding beside the one that the step returns.
func (b Base) Report(label string, err error) { b.Charm.Report(label, err) }
