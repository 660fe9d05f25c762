package opensearch

import (
	"context"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// process is what Pebble and the launcher say of the node.
type process struct {
	state  containers.ServiceState
	active bool
	// run is the latest start, which may have ended.
	run     node.Run
	failure node.Failure
	// live is what the node has loaded, at its start or since.
	live node.Reloadable
}

func (p process) up() bool {
	return p.active && p.run.Up
}

// booting reports whether the node may be reading its files at this moment.
func (p process) booting() bool {
	return p.active && p.run.ID != "" && !p.run.Up
}

// outdated reports whether the files differ from the process in more than the API sets.
func (o *operator) outdated() bool {
	accepted := o.shared.Accepted
	return len(node.RestartReasons(o.process.run.Boot, o.staged, accepted.Verdicts, accepted.Covered)) > 0
}

// observeNode looks at the node's process, and at the node through its API.
func (o *operator) observeNode(ctx context.Context) error {
	var err error
	if o.staged, err = readRecord[node.Boot](o.container, node.StagedFile); err != nil {
		return err
	}
	if err := o.observeProcess(); err != nil {
		return err
	}
	probed := o.meanwhile(func() { o.probeNode(ctx) })
	o.readFilesAhead()
	<-probed
	return nil
}

func (o *operator) observeProcess() error {
	state, stateErr := o.container.Service(node.Service)
	o.container.Prefetch(node.RunFile, node.FailureFile, node.LiveFile)
	run, runErr := readRecord[node.Run](o.container, node.RunFile)
	failure, failureErr := readRecord[node.Failure](o.container, node.FailureFile)
	live, liveErr := readRecord[node.Live](o.container, node.LiveFile)
	if err := errors.Join(stateErr, runErr, failureErr, liveErr); err != nil {
		return err
	}
	o.process = process{state: state, active: state == containers.ServiceActive, run: run, failure: failure, live: run.Boot.Reloadable}
	if live.Run == run.ID {
		o.process.live = live.Reloadable
	}
	o.own.Up, o.own.Booted, o.own.Installed, o.own.Unloaded = o.process.up(), nil, nil, nil
	if o.process.active {
		o.own.Booted = slices.Sorted(maps.Keys(run.Boot.Inputs.Settings))
		o.own.Unloaded = run.Boot.Inputs.Unload
	}
	if o.process.up() {
		o.own.Installed = slices.Sorted(maps.Values(run.Boot.Inputs.Install))
	}
	o.publishLive()
	return nil
}

// publishLive tells the peers which secrets and certificate the node has.
func (o *operator) publishLive() {
	live := o.process.live
	o.own.Secrets = map[string]string{}
	if !o.process.active {
		return
	}
	for _, entry := range live.Secrets.Entries {
		o.own.Secrets[entry.Source] = stored.Digest(live.Secrets.Of(entry.Source))
	}
	for source := range live.Secrets.TrustedCAs {
		o.own.Secrets[source] = stored.Digest(live.Secrets.Of(source))
	}
	switch live.Certificates.Authority {
	case "":
		// The launcher has yet to record this start.
	case o.authority.CertPEM():
		o.own.Authority = ""
	default:
		o.own.Authority = live.Certificates.Authority
	}
}

// setLive records a reload.
func (o *operator) setLive(live node.Reloadable) error {
	if err := writeRecord(o.container, node.LiveFile, node.Live{Run: o.process.run.ID, Reloadable: live}); err != nil {
		return err
	}
	o.process.live = live
	o.publishLive()
	return nil
}

// runNode starts a node that is down, which needs no turn, and says how far it is.
func (o *operator) runNode(ctx context.Context) error {
	if o.own.Suspended {
		return nil
	}
	var err error
	switch failure := o.process.failure; {
	case o.process.state == containers.ServiceInactive, o.process.state == containers.ServiceError:
		err = o.startNode(ctx)
	case failure.Run != "" && stored.Digest(o.process.run.Boot) != stored.Digest(o.staged):
		// Pebble is repeating a start that failed. Do not wait for it to fail again.
		err = o.restartNode(ctx, "starting OpenSearch with other files")
	case o.process.booting() && o.outdated():
		// Nobody can tell which files it has read, and it serves nothing yet.
		err = o.restartNode(ctx, "starting OpenSearch with other files")
	}
	if err != nil {
		return err
	}

	switch failure := o.process.failure; {
	case failure.Run != "" && stored.Digest(failure.Boot) == stored.Digest(o.staged) && failure.Run == o.ledger.Blamed:
		return juju.Blocked("OpenSearch cannot start: %s", failure.Reason)
	case !o.process.up():
		return juju.Maintenance("starting OpenSearch")
	case o.view.local == nil:
		return juju.Waiting("OpenSearch does not answer: %v", o.view.silence)
	case !o.view.joined:
		return juju.Waiting("waiting for the node to join a cluster with an elected manager")
	}
	if client, err := o.securedCluster(ctx); err != nil {
		return err
	} else if client == nil {
		return juju.Maintenance("waiting for the security plugin to load its users")
	}
	return nil
}

// startNode logs only a start that happens. While a pod ends, Pebble shows the
// node that it is stopping as inactive, and refuses to start it.
func (o *operator) startNode(ctx context.Context) error {
	const why = "starting OpenSearch"
	return o.launch(ctx, why, func(service string) error {
		err := o.container.Start(service)
		if err == nil {
			o.Juju.Logf(juju.Info, why)
		}
		return err
	})
}

func (o *operator) restartNode(ctx context.Context, why string) error {
	o.Juju.Logf(juju.Info, "%s", why)
	return o.launch(ctx, why, o.container.Restart)
}

func (o *operator) launch(ctx context.Context, why string, start func(service string) error) error {
	// Stopping a large node can take minutes.
	if err := o.Juju.SetStatus(juju.Maintenance("(node) %s", why)); err != nil {
		return err
	}
	err := start(node.Service)
	o.container.Forget()
	if unseen := o.observeProcess(); unseen != nil {
		return errors.Join(err, unseen)
	}
	o.probeNode(ctx)
	return err
}
