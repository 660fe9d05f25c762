package workload

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// Process is what Pebble and the launcher say of the node.
type Process struct {
	State  containers.ServiceState
	Active bool
	// Run is the latest start, which may have ended.
	Run     node.Run
	Failure node.Failure
	// Live is what the node has loaded, at its start or since.
	Live node.Reloadable
}

// Up reports whether the node runs, and has opened its HTTP port.
func (p Process) Up() bool {
	return p.Active && p.Run.Up
}

// Stopped reports whether the node is down, and Pebble will not start it again.
func (p Process) Stopped() bool { return p.State == containers.ServiceInactive }

// booting reports whether the node may be reading its files at this moment.
func (p Process) booting() bool {
	return p.Active && p.Run.ID != "" && !p.Run.Up
}

// Outdated lists how the files differ from the process in more than the API sets.
func (n *Node) Outdated() []string {
	accepted := n.Peers.Shared.Accepted
	reasons := node.RestartReasons(n.Process.Run.Boot, n.Files.Staged, accepted.Verdicts, accepted.Covered)
	if zone := n.Files.Staged.Zone; n.Peers.Shared.ZoneAware && zone != "" && zone != n.Process.Run.Boot.Zone {
		reasons = append(reasons, "its zone")
	}
	return reasons
}

// readProcess looks at the node's process, and at the node through its API.
func (n *Node) readProcess(ctx context.Context) error {
	var err error
	if n.Files.Staged, err = readRecord[node.Boot](n.container, node.StagedFile); err != nil {
		return err
	}
	if err := n.observeProcess(); err != nil {
		return err
	}
	n.Probe(ctx)
	return nil
}

func (n *Node) observeProcess() error {
	state, stateErr := n.container.Service(node.Service)
	run, runErr := readRecord[node.Run](n.container, node.RunFile)
	failure, failureErr := readRecord[node.Failure](n.container, node.FailureFile)
	live, liveErr := readRecord[node.Live](n.container, node.LiveFile)
	if err := errors.Join(stateErr, runErr, failureErr, liveErr); err != nil {
		return err
	}
	n.Process = Process{State: state, Active: state == containers.ServiceActive, Run: run, Failure: failure, Live: run.Boot.Reloadable}
	if live.Run == run.ID {
		n.Process.Live = live.Reloadable
	}
	n.Peers.Own.Up, n.Peers.Own.Booted, n.Peers.Own.Installed, n.Peers.Own.Unloaded = n.Process.Up(), nil, nil, nil
	n.Peers.Own.Failing = failure.Run != ""
	if n.Process.Active {
		n.Peers.Own.Booted = slices.Sorted(maps.Keys(run.Boot.Inputs.InFile()))
		n.Peers.Own.Unloaded = run.Boot.Inputs.Unload
	}
	if n.Process.Up() {
		n.Peers.Own.Installed = slices.Sorted(maps.Values(run.Boot.Inputs.Install))
	}
	n.publishLive()
	return nil
}

// publishLive tells the peers which secrets and certificate the node has.
func (n *Node) publishLive() {
	live := n.Process.Live
	n.Peers.Own.Secrets = map[string]string{}
	if !n.Process.Active {
		return
	}
	for _, source := range live.Secrets.Sources() {
		n.Peers.Own.Secrets[source] = stored.Digest(live.Secrets.Of(source))
	}
	switch root := live.Certificates.Authority; {
	case root == "":
		// The launcher has yet to record this start.
	case root == n.Unit.Authority.CertPEM(), root == n.Unit.Authority.Rotation.Other,
		// One that is the charm's own, and has been replaced, is for no client to trust.
		slices.Contains(strings.Fields(live.Certificates.HTTPCAs), stored.Digest(root)):
		n.Peers.Own.Authority = ""
	default:
		n.Peers.Own.Authority = root
	}
}

// SetLive records a reload.
func (n *Node) SetLive(live node.Reloadable) error {
	if err := writeRecord(n.container, node.LiveFile, node.Live{Run: n.Process.Run.ID, Reloadable: live}); err != nil {
		return err
	}
	n.Process.Live = live
	n.publishLive()
	return nil
}

// runNode starts a node that is down, which needs no turn, and says how far it is.
func (n *Node) runNode(ctx context.Context) error {
	if n.Peers.Own.Suspended {
		return nil
	}
	var err error
	switch failure := n.Process.Failure; {
	case n.Process.State == containers.ServiceInactive, n.Process.State == containers.ServiceError:
		if n.Declared.holdsStart {
			return juju.Waiting("waiting for the declared files, to start OpenSearch").UntilEvent()
		}
		err = n.startNode(ctx)
	// Pebble is repeating a start that failed. Do not wait for it to fail again.
	case failure.Run != "" && stored.Digest(n.Process.Run.Boot) != stored.Digest(n.Files.Staged),
		n.NeedsRepair() && n.mayRepair(ctx),
		// Nobody can tell which files it has read, and it serves nothing yet.
		n.Process.booting() && len(n.Outdated()) > 0:
		err = n.Restart(ctx, "starting OpenSearch with other files")
	}
	if err != nil {
		return err
	}

	switch failure := n.Process.Failure; {
	case failure.Run != "" && stored.Digest(failure.Boot) == stored.Digest(n.Files.Staged) && failure.Run == n.Volume.Ledger.Blamed:
		return cmp.Or(outOfSpace(failure.Reason), error(juju.Blocked("OpenSearch cannot start: %s", failure.Reason).Urgent()))
	case !n.Process.Up():
		return juju.Maintenance("starting OpenSearch")
	case n.Live.Local == nil:
		return juju.Waiting("OpenSearch does not answer: %v", n.Live.Silence).Urgent()
	case !n.Live.Joined:
		return juju.Waiting("waiting for the node to join a cluster with an elected manager").Urgent()
	}
	if client, err := n.Live.SecuredCluster(ctx); err != nil {
		return err
	} else if client == nil {
		return juju.Maintenance("waiting for the security plugin to load its users")
	}
	return nil
}

// startNode logs only a start that happens. While a pod ends, Pebble shows the
// node that it is stopping as inactive, and refuses to start it.
func (n *Node) startNode(ctx context.Context) error {
	const why = "starting OpenSearch"
	return n.launch(ctx, why, func(service string) error {
		err := n.container.Start(service)
		if err == nil {
			n.Juju.Logf(juju.Info, why)
		}
		return err
	})
}

// Restart stops and starts the node, with no regard for the restart rules.
func (n *Node) Restart(ctx context.Context, why string) error {
	n.Juju.Logf(juju.Info, "%s", why)
	return n.launch(ctx, why, n.container.Restart)
}

func (n *Node) launch(ctx context.Context, why string, start func(service string) error) error {
	// Stopping a large node can take minutes.
	if err := n.Juju.SetStatus(juju.Maintenance("(node) %s", why)); err != nil {
		return err
	}
	err := start(node.Service)
	n.container.Forget()
	if unseen := n.observeProcess(); unseen != nil {
		return errors.Join(err, unseen)
	}
	n.Probe(ctx)
	return err
}

// Roots returns the roots of every HTTP certificate that a node may be serving.
func (n *Node) Roots() string {
	return pki.Bundle(n.Unit.Authority.Roots(), n.Unit.ServedAuthorities(), n.Process.Live.Certificates.Authority, n.Files.Staged.Certificates.Authority)
}

// Probe asks the node afresh whom it sees.
func (n *Node) Probe(ctx context.Context) { n.Live.Probe(ctx, n.Process.Up()) }

// Stop stops the node, until a pass starts it.
func (n *Node) Stop() error { return n.container.Stop(node.Service) }

// Forget has the container asked again, for a hook that waits.
func (n *Node) Forget() { n.container.Forget() }
