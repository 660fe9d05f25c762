package workload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/templates"
)

// Node is the image, and the OpenSearch process that runs from it.
type Node struct {
	Base
	nodePass
}

type nodePass struct {
	// Image is zero unless the container has one that the charm can run.
	Image   node.Image
	Process Process
	// ReloadRefused names what the node would not reload, and so needs a restart.
	ReloadRefused []string
	// useless says that the node is up, but has not served for long.
	useless, neverServed bool
	// alone is since when no node at all has told of a cluster, or zero.
	alone time.Time
}

func (n *Node) exists(file string) bool {
	_, err := n.container.Stat(file)
	return err == nil
}

const securityPlugin = "opensearch-security"

// readImage learns what the container holds. The first look is kept, because
// later ones would see the plugins that the launcher has added or moved.
func (n *Node) readImage(context.Context) error {
	if !n.container.Reachable() {
		n.Peers.Own.Up = false
		return juju.Waiting("waiting for the container to start")
	}
	image, err := readRecord[node.Image](n.container, node.ImageFile)
	if err == nil && image.Version == "" {
		if image, err = node.Inspect(n.container, n.usualHost()); err == nil {
			image.Build, err = n.buildOf(image)
		}
		if err == nil {
			err = writeRecord(n.container, node.ImageFile, image)
		}
	}
	if errors.Is(err, node.ErrNotOpenSearch) {
		return n.RefuseImage(node.Image{}, juju.Blocked("the image is unusable: attach another opensearch-image: %v", err))
	}
	if err != nil {
		return err
	}
	n.Peers.Own.Release.Version, n.Peers.Own.Release.Build = image.Version, image.Build
	// Once there is a cluster, the version changes at the end of an upgrade.
	if n.Peers.Shared.Cluster.Name == "" {
		n.Unit.AnnounceVersion(image.Version)
	}
	switch {
	case !strings.HasPrefix(image.Version, "2.19.") && !strings.HasPrefix(image.Version, "3."):
		return n.RefuseImage(image, juju.Blocked("OpenSearch %s is not supported: attach an opensearch-image of 2.19 or 3.x", image.Version))
	case !image.Has(securityPlugin):
		return n.RefuseImage(image, juju.Blocked("the image has no %s plugin: attach an opensearch-image that has it, or the node would be open to anyone", securityPlugin))
	}
	n.Image, n.Charm.Templates = image, templates.OpenSearch(image.Version)
	return nil
}

// usualHost is the DNS name of this unit's pod in a cluster with the usual domain.
func (n *Node) usualHost() string {
	return fmt.Sprintf("%s.%s-endpoints.%s.svc.cluster.local", n.Juju.Unit.Pod(), n.Juju.Unit.App(), n.Juju.Model)
}

// Host returns the DNS name of a unit's pod.
func (n *Node) Host(of juju.Unit) string {
	own := n.Juju.Unit
	// The container may never have answered.
	return of.Pod() + "." + of.App() + strings.TrimPrefix(cmp.Or(n.Image.Host, n.usualHost()), own.Pod()+"."+own.App())
}

// configFile is a file in the node's config folder that only the node may read.
func (n *Node) configFile(name string, content []byte) containers.File {
	return containers.File{Path: n.Image.Config + "/" + name, Owner: &n.Image.Owner, Mode: 0o600, Content: content}
}

// buildOf tells apart the pods of one version that differ in charm or plugins.
func (n *Node) buildOf(image node.Image) (string, error) {
	binary, err := n.Dir.Open("dispatch")
	if err != nil {
		return "", fmt.Errorf("cannot read the charm: %w", err)
	}
	hash := sha256.New()
	_, err = io.Copy(hash, binary)
	return stored.Digest(hash.Sum(nil), slices.Sorted(maps.Keys(image.Plugins))), errors.Join(err, binary.Close())
}

// RefuseImage keeps the pod unready. Pebble would call one with no check ready,
// and with no partition Kubernetes would go on to give every pod that image.
func (n *Node) RefuseImage(image node.Image, why juju.Status) error {
	n.Peers.Own.Release.Refused, n.Peers.Own.Up = true, false
	if err := n.container.SetLayer(node.Service, containers.Layer{Checks: readyChecks(image)}); err != nil {
		return err
	}
	return why
}

// AcceptImage withdraws an earlier refusal.
func (n *Node) AcceptImage() { n.Peers.Own.Release.Refused = false }

// Replaced withdraws what the unit has said of the node in its former pod.
func (n *Node) Replaced() { n.Peers.Own.Up, n.Peers.Own.Release.Refused = false, false }

// Folder opens a folder of OpenSearch's home.
func (n *Node) Folder(name string) fs.FS { return n.container.FS(node.Home + "/" + name) }
