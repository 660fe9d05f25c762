package sim

import "time"

// probeDelay is how long a Pebble check fails before it is down.
const probeDelay = 30 * time.Second

// probe is the kubelet's readiness probe. Pebble calls a container with no check
// ready, and the charm's check passes while the node listens.
func (u *Unit) probe() {
	now := u.rig.now
	if u.Node != nil || !u.Pebble.Down && !u.Pebble.HasChecks() {
		u.passed = now
	}
	if ready := now.Sub(u.passed) < probeDelay; u.pod.ID != 0 && (ready != u.ready || u.probed != u.pod.ID) {
		u.ready, u.probed = ready, u.pod.ID
		check(u.rig.Model.SetReady(u.Name, ready))
	}
}

// RestartController has every agent connect again, which fails the hooks that are
// running and silences the pods from before a refresh.
func (r *Rig) RestartController() {
	r.Note("restart the controller")
	r.Model.RestartController()
	for _, u := range r.units {
		u.running.abandon()
	}
}
