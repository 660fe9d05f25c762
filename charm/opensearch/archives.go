package opensearch

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// writeArchives puts the plugin zips where the launcher installs them from. It goes
// on without one that it cannot have, since the node may well start all the same.
// If it does not, that is a failed boot like any other.
func (o *operator) writeArchives(context.Context) error {
	for name, digest := range o.staged.Inputs.Install {
		_, err := o.container.Stat(node.Archive(digest))
		kept := err == nil
		if !kept && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if kept && o.archiveFits(name, digest) {
			continue
		}
		if refusal := o.checkArchive(name, digest); refusal != nil {
			o.Report("plugins", refusal)
			delete(o.staged.Inputs.Install, name)
			continue
		}
		if !kept {
			if err := o.pushArchive(digest); err != nil {
				return err
			}
		}
	}
	return nil
}

// archiveFits says, without opening it, that a zip is for this image. One that was
// kept from another version would stop the boot.
func (o *operator) archiveFits(name, digest string) bool {
	if judged := o.shared.Judged.Version; judged == "" || judged == o.image.Version {
		return true
	}
	archive := o.manager.ArchiveFor(name, o.image.Version)
	return archive != nil && archive.SHA256() == digest
}

func (o *operator) checkArchive(name, digest string) error {
	archive := o.manager.Archive(digest)
	if archive == nil {
		return juju.Blocked("no manifest offers the zip of %s any more: attach the plugins resource that has it", name)
	}
	if err := archive.Verify(o.image.Version); err != nil {
		return asBlocked(err)
	}
	return nil
}

func (o *operator) pushArchive(digest string) error {
	if err := o.pruneArchives(); err != nil {
		return err
	}
	zip, err := o.manager.Archive(digest).Open()
	if err != nil {
		return err
	}
	return errors.Join(o.container.Push(node.Archive(digest), zip, nil, 0o644), zip.Close())
}

// pruneArchives removes the zips that the node neither needs nor could go back to.
func (o *operator) pruneArchives() error {
	digests := slices.Collect(maps.Values(o.staged.Inputs.Install))
	if good := o.ledger.Good; good != nil {
		digests = slices.AppendSeq(digests, maps.Values(good.Install))
	}
	files, err := o.container.List(node.ArchivesDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if kept := path.Join(node.ArchivesDir, file.Name); !slices.ContainsFunc(digests, func(digest string) bool { return node.Archive(digest) == kept }) {
			err = errors.Join(err, o.container.Remove(kept))
		}
	}
	return err
}
