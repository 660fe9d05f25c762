package opensearch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/templates"
)

const securityPlugin = "opensearch-security"

// announceDefaultVersion shows the default image's version until the container
// has answered. The API is never asked, since the node may be down.
func (o *operator) announceDefaultVersion(context.Context) error {
	if o.shared.Version != "" {
		return nil
	}
	text, err := fs.ReadFile(o.dir, "workload_version")
	if err != nil {
		return fmt.Errorf("cannot read the default version: %w", err)
	}
	return o.announceVersion(strings.TrimSpace(string(text)))
}

func (o *operator) announceVersion(version string) error {
	if !o.leader || o.shared.Version == version {
		return nil
	}
	o.shared.Version = version
	return o.Juju.SetVersion(version)
}

// observeImage learns what the container holds. The first look is kept, because
// later ones would see the plugins that the launcher has added or moved.
func (o *operator) observeImage(context.Context) error {
	if !o.container.Reachable() {
		o.own.Up = false
		return juju.Waiting("waiting for the container to start")
	}
	// Not the helper's records, which are read after the state of its service.
	o.container.Prefetch(node.ImageFile, node.WatchFile, node.LedgerFile, node.StagedFile, node.LiveFile, node.SecretsFile)
	image, err := readRecord[node.Image](o.container, node.ImageFile)
	if err == nil && image.Version == "" {
		if image, err = node.Inspect(o.container, o.usualHost()); err == nil {
			image.Build, err = o.buildOf(image)
		}
		if err == nil {
			err = writeRecord(o.container, node.ImageFile, image)
		}
	}
	if errors.Is(err, node.ErrNotOpenSearch) {
		return o.refuseImage(node.Image{}, juju.Blocked("%v: attach another opensearch-image", err))
	}
	if err != nil {
		return err
	}
	o.own.Release.Version, o.own.Release.Build = image.Version, image.Build
	// Once there is a cluster, the version changes at the end of an upgrade.
	if o.shared.Cluster.Name == "" {
		if err := o.announceVersion(image.Version); err != nil {
			return err
		}
	}
	switch {
	case !strings.HasPrefix(image.Version, "2.19.") && !strings.HasPrefix(image.Version, "3."):
		return o.refuseImage(image, juju.Blocked("OpenSearch %s is not supported: attach an opensearch-image of 2.19 or 3.x", image.Version))
	case !image.Has(securityPlugin):
		return o.refuseImage(image, juju.Blocked("the image has no %s plugin, so the node would be open to anyone: attach an opensearch-image that has it", securityPlugin))
	}
	o.image, o.Templates = image, templates.OpenSearch(image.Version)
	return nil
}

// usualHost is the DNS name of this unit's pod in a cluster with the usual domain.
func (o *operator) usualHost() string {
	return fmt.Sprintf("%s.%s-endpoints.%s.svc.cluster.local", o.Juju.Unit.Pod(), o.Juju.Unit.App(), o.Juju.Model)
}

// host returns the DNS name of a unit's pod.
func (o *operator) host(unit juju.Unit) string {
	own := o.Juju.Unit
	return unit.Pod() + "." + unit.App() + strings.TrimPrefix(o.image.Host, own.Pod()+"."+own.App())
}

// readRecord reads one of the charm's files. A missing one gives the zero value.
func readRecord[T stored.Format](container *containers.Container, file string) (T, error) {
	data, err := container.Read(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return *new(T), err
	}
	record, err := stored.Decode[T](data)
	if err != nil {
		return record, juju.Blocked("cannot read %s: %v", file, err)
	}
	return record, nil
}

func writeRecord[T stored.Format](container *containers.Container, file string, record T) error {
	return container.Write(containers.File{Path: file, Mode: 0o600, Content: stored.Encode(record)})
}

// nodeFile is a file in the node's config folder that only the node may read.
func (o *operator) nodeFile(name string, content []byte) containers.File {
	return containers.File{Path: o.image.Config + "/" + name, Owner: &o.image.Owner, Mode: 0o600, Content: content}
}
