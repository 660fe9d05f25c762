// Package plugins turns options, secrets and relations into changes to
// OpenSearch. Each plugin yields one Diff, and the charm applies them all.
package plugins

import (
	"context"
	"time"

	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// Plugin turns its inputs into one Diff. It may also implement Related, Caller,
// Mender, Actor, Guard and Meter.
type Plugin interface {
	// Info describes the plugin. It does no I/O and always gives the same answer.
	Info() Info
	// Diff returns all that the plugin wants now, in every pass of every unit but
	// those of a cluster's member applications, also when the plugin is off. It
	// changes nothing. After an error, best a juju.Status, the plugin's last good
	// Diff stays in force.
	Diff(ctx context.Context, in Input) (Diff, error)
}

// Guard is a plugin that can keep an OpenSearch plugin on the nodes.
type Guard interface {
	// Check runs with the cluster up, whenever the Diff unloads something, or
	// the zip of what Info.Needs names is to be uninstalled. It changes nothing.
	// A blocked juju.Status cancels the unload, and any error the uninstall.
	Check(ctx context.Context, in Input, cluster Cluster) error
}

// Related is a plugin that watches relations. The charm routes the events of
// their endpoints, and of the secrets that they watch, to these handlers.
type Related interface {
	Handlers(client *juju.Client, configure relations.Callback) []relations.Handler
}

// Caller is a plugin with API calls of its own.
type Caller interface {
	// Call brings the cluster to what the plugin wants. It runs on the leader
	// in every pass that finds green or yellow health, also when the plugin is
	// off, so that it can clean up. It must not wait, and must change nothing
	// when repeated. A juju.Status that it returns is shown to the operator.
	// It does not run while a mistake hides what the operator wants of it.
	Call(ctx context.Context, in Input, cluster Cluster) error
}

// Mender is a Caller with work that cannot wait for a healthy cluster.
type Mender interface {
	// Mend runs in place of Call while health is red or an upgrade is under way.
	Mend(ctx context.Context, in Input, cluster Cluster) error
}

// Actor is a plugin that serves some of the charm's actions.
type Actor interface {
	// Actions maps the name of an action to the function that runs it, on any
	// unit. An error fails the action with its text.
	Actions() map[string]func(ctx context.Context, in Input, cluster Cluster) (results map[string]string, err error)
}

// Cluster is the running cluster, as a plugin sees it.
type Cluster interface {
	// Do calls the API as an administrator, with body and result in JSON;
	// either may be nil. An answer other than 2xx is an *APIError. The call
	// ends at ctx's deadline, or after 30 seconds if it has none.
	Do(ctx context.Context, method, path string, body, result any) error
	// Persistent returns the value of a persistent setting, or "". It costs no
	// call if the hook has read the settings since its last write.
	Persistent(ctx context.Context, key string) (string, error)
	// UUID identifies the cluster.
	UUID() string
	// Behind lists the units on whose node this plugin's keystore entries,
	// trusted authorities and files are not in force yet.
	Behind() []juju.Unit
	// Remembered returns what the plugin last stored, or "".
	Remembered() string
	// Remember stores a short text that all units can read and that outlives
	// the leader. It works on the leader, and holds once the hook succeeds.
	Remember(text string) error
	// RequestRestart asks for one rolling restart for each distinct reason,
	// on the leader.
	RequestRestart(reason string) error
	// WakeAt asks for another pass at the given time. It holds until the next
	// pass, which asks again if it still has the need.
	WakeAt(at time.Time)
	// Now and Sleep are the charm's clock. Only an action may sleep.
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}
