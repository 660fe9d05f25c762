package opensearch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"opensearch-charm/charm"
	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// buildOf tells apart the pods of one version that differ in charm or plugins.
func (o *operator) buildOf(image node.Image) (string, error) {
	binary, err := o.dir.Open("dispatch")
	if err != nil {
		return "", fmt.Errorf("cannot read the charm: %w", err)
	}
	hash := sha256.New()
	_, err = io.Copy(hash, binary)
	return stored.Digest(hash.Sum(nil), slices.Sorted(maps.Keys(image.Plugins))), errors.Join(err, binary.Close())
}

// refuseImage keeps the pod unready. Pebble would call one with no check ready,
// and with no partition Kubernetes would go on to give every pod that image.
func (o *operator) refuseImage(image node.Image, why juju.Status) error {
	o.own.Release.Refused, o.own.Up = true, false
	if err := o.container.SetLayer(node.Service, containers.Layer{Checks: readyChecks(image)}); err != nil {
		return err
	}
	return why
}

// versionFault says why the image may not start on the volume, and the cure.
func (o *operator) versionFault() (fault, cure string, err error) {
	if o.ledger.Cluster.Version == o.image.Version {
		return "", "", nil
	}
	used, err := o.volumeHasData()
	if used || err != nil {
		return node.VersionFault(o.ledger.Highest, o.image.Version), "refresh back to " + o.ledger.Highest, err
	}
	// An empty node can join while any node of its version is left.
	oldest := ""
	for _, unit := range o.fleet.Staying {
		volume := o.units[unit].Volume
		if volume != nil && volume.UUID != "" && volume.UUID == o.shared.Cluster.UUID && (oldest == "" || node.CompareVersions(volume.Version, oldest) < 0) {
			oldest = volume.Version
		}
	}
	return node.VersionFault(oldest, o.image.Version), "refresh to the cluster's " + oldest, nil
}

// checkVersion refuses an image that cannot follow what the data has had.
func (o *operator) checkVersion(context.Context) error {
	fault, cure, err := o.versionFault()
	if err != nil {
		return charm.Halt(err)
	}
	if o.own.Release.Refused = false; fault == "" {
		return nil
	}
	return o.refuseImage(o.image, juju.Blocked("%s, so the node has not started and its data is untouched: %s, or run force-refresh-start on this unit", fault, cure))
}

// admitVersion notes in the ledger that the image's version gets the data, and
// reports whether that is news.
func (o *operator) admitVersion(used bool) bool {
	if o.ledger.Cluster.Version == o.image.Version {
		return false
	}
	o.ledger.Admit(o.image.Version, used)
	if good := o.ledger.Good; good != nil {
		*good = o.forThisVersion(*good)
	}
	return true
}
