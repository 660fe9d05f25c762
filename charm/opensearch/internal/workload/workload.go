// Package workload is the handler of the container: the only package that touches
// its files, layers and services.
package workload

import (
	"context"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/live"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/plugins"
)

// Needs is what the workload asks of the parts above it.
type Needs struct {
	// WantedInputs returns what the node should start with.
	WantedInputs func() node.Inputs
	// WantedSecrets returns the keystore entries. A source that has failed keeps what is written.
	WantedSecrets func(written node.Secrets) peer.Forwarded
	// Plugins offers the zips and the large files.
	Plugins func() *plugins.Manager
	// WriteCertificates signs and writes what is missing or due, and describes the result.
	WriteCertificates func() (node.Certificates, error)
}

// Base is what each part of the charm builds on.
type Base struct {
	unit.Base
	Live     *live.View
	Node     *Node
	Volume   *Volume
	Files    *Files
	Declared *DeclaredFiles
	Keystore *Keystore
	Alarm    *Alarm

	container *containers.Container
	needs     *Needs
}

// New takes over the container's events, and offers the template context "node".
// The needs may be filled in later, since the parts that meet them build on the result.
func New(below unit.Base, needs *Needs) Base {
	b := Base{
		Base: below, container: below.Charm.Container(node.Container), needs: needs,
		Node: new(Node), Volume: new(Volume), Files: new(Files), Declared: new(DeclaredFiles), Keystore: new(Keystore), Alarm: new(Alarm),
	}
	b.Live = live.New(below, b.Node)
	b.Node.Base, b.Volume.Base, b.Files.Base, b.Declared.Base, b.Keystore.Base, b.Alarm.Base = b, b, b, b, b, b
	unit.EachPass(b.Unit, &b.Node.nodePass)
	unit.EachPass(b.Unit, &b.Volume.volumePass)
	unit.EachPass(b.Unit, &b.Files.filesPass)
	unit.EachPass(b.Unit, &b.Declared.declaredPass)
	unit.EachPass(b.Unit, &b.Alarm.Health)
	b.Charm.SetContainer(b.Files)
	b.Charm.AddContext(nodeContext, func() (any, error) { return b.Files.nodeData(), nil })
	return b
}

// Inspect learns which image the container has.
func (n *Node) Inspect() []charm.Step {
	return []charm.Step{{Name: "container", Run: unit.Halting(n.readImage)}}
}

// Relay wakes the leader for an action that ran on this unit.
func (a *Alarm) Relay() []charm.Step {
	return []charm.Step{{Name: "watcher", Run: a.relayAlarm}}
}

// Observe looks at the volume and the node, and notes what the node has done since the last pass.
func (n *Node) Observe() []charm.Step {
	return []charm.Step{
		{Name: "volume", Run: unit.Halting(n.Volume.read)},
		{Name: "node", Run: unit.Halting(n.readProcess)},
		{Name: "volume", Run: n.Volume.updateLedger},
	}
}

// Apply brings the files in line, and starts the node, if the volume is fit for that.
func (f *Files) Apply() []charm.Step {
	fit := &f.Volume.MayStart
	return []charm.Step{
		{Name: "boot", Run: unit.Only(fit, f.chooseInputs)},
		{Name: "keystore", Run: unit.Only(fit, f.Keystore.writeSecrets)},
		{Name: "keystore", Run: unit.Only(fit, f.Keystore.reloadSecrets)},
		{Name: "node", Run: unit.Only(fit, f.writeFiles)},
		{Name: "files", Run: f.WithFiles(f.Declared.write)},
		{Name: "node", Run: f.WithFiles(f.Node.runNode)},
	}
}

// Set ends every pass, by telling the watcher when the next is due.
func (a *Alarm) Set() []charm.Step {
	return []charm.Step{{Name: "watcher", Run: a.setAlarm, Always: true}}
}

// WithFiles runs a step only once the pass has written the node's files.
func (b Base) WithFiles(step unit.Run) unit.Run { return unit.Only(&b.Files.written, step) }

// Read reads what an action or a drain needs, and changes nothing of the node.
func (n *Node) Read(ctx context.Context) error {
	for _, read := range []unit.Run{n.readImage, n.Unit.ReadAuthority, n.Volume.read, n.readProcess} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	return nil
}
