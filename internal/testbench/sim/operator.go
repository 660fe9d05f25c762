package sim

import (
	"fmt"
	"maps"

	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
)

// Deploy deploys the charm with an image of Images. It runs no hook.
func (r *Rig) Deploy(image string, options model.DeployOptions) {
	r.t.Helper()
	r.DeployAs(App, image, options)
}

// DeployAs is Deploy under another name, beside the applications that are there.
func (r *Rig) DeployAs(app, image string, options model.DeployOptions) {
	r.t.Helper()
	r.apps = append(r.apps, app)
	charm, err := model.ReadCharm(r.Dir)
	r.Must(err)
	resources := map[string]string{imageResource: image}
	maps.Copy(resources, options.Resources)
	options.Resources = resources
	r.Must(r.Model.Deploy(app, charm, options))
	r.syncPods()
}

// Config sets options, given as names and values in turn. It runs no hook.
func (r *Rig) Config(pairs ...string) {
	r.t.Helper()
	r.ConfigOf(App, pairs...)
}

// ConfigOf is Config for any application of the charm.
func (r *Rig) ConfigOf(app string, pairs ...string) {
	r.t.Helper()
	values := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = pairs[i+1]
	}
	r.suspended = r.suspended || values["suspend"] != ""
	r.Note(fmt.Sprintf("config %s %q", app, pairs))
	r.Must(r.Model.SetConfig(app, values))
}

// Scale sets the number of units. It runs no hook.
func (r *Rig) Scale(units int) {
	r.t.Helper()
	r.Note(fmt.Sprint("scale to ", units))
	r.Must(r.Model.Scale(App, units))
}

// Elect moves the leadership at once. A hook that runs on the old leader may fail.
func (r *Rig) Elect(u *Unit) {
	r.t.Helper()
	r.Note("elect " + u.Name)
	for _, other := range r.units {
		if other.running != nil && other.Name == r.Model.Leader(u.App) {
			other.running.deposed = true
		}
	}
	r.Must(r.Model.Elect(u.Name))
}

// Leader returns the leader.
func (r *Rig) Leader() *Unit { return r.LeaderOf(App) }

// LeaderOf is Leader for any application of the charm.
func (r *Rig) LeaderOf(app string) *Unit { return r.unitNamed(r.Model.Leader(app)) }

// Action runs an action to its end.
func (r *Rig) Action(u *Unit, name string, params map[string]any) model.Task {
	r.t.Helper()
	id, err := r.Model.RunAction(u.Name, name, params)
	r.Must(err)
	r.Until("the action ends", func() bool { return must(r.Model.Task(id)).Done() })
	return must(r.Model.Task(id))
}

// Statuses returns the status of each unit.
func (r *Rig) Statuses() []string {
	var statuses []string
	for _, u := range r.Units() {
		statuses = append(statuses, u.Status())
	}
	return statuses
}

// Cluster returns the cluster with an elected manager, or nil.
func (r *Rig) Cluster() *search.Cluster {
	for _, u := range r.units {
		if cluster := u.Node.Cluster(); cluster != nil {
			return cluster
		}
	}
	return nil
}
