package workload

import (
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
func (f *Files) writeArchives() error {
	for name, digest := range f.Staged.Inputs.Install {
		_, err := f.container.Stat(node.Archive(digest))
		kept := err == nil
		if !kept && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if kept && f.archiveFits(name, digest) {
			continue
		}
		if refusal := f.checkArchive(name, digest); refusal != nil {
			f.Report("plugins", refusal)
			delete(f.Staged.Inputs.Install, name)
			continue
		}
		if !kept {
			if err := f.pushArchive(digest); err != nil {
				return err
			}
		}
	}
	return nil
}

// archiveFits says, without opening it, that a zip is for this image. One that was
// kept from another version would stop the boot.
func (f *Files) archiveFits(name, digest string) bool {
	if judged := f.Peers.Shared.Judged.Version; judged == "" || judged == f.Node.Image.Version {
		return true
	}
	archive := f.needs.Plugins().ArchiveFor(name, f.Node.Image.Version)
	return archive != nil && archive.SHA256() == digest
}

func (f *Files) checkArchive(name, digest string) error {
	archive := f.needs.Plugins().Archive(digest)
	if archive == nil {
		return juju.Blocked("no manifest offers the zip of %s any more: attach the plugins resource that has it", name)
	}
	return archive.Verify(f.Node.Image.Version)
}

func (f *Files) pushArchive(digest string) error {
	if err := f.pruneArchives(); err != nil {
		return err
	}
	zip, err := f.needs.Plugins().Archive(digest).Open()
	if err != nil {
		return err
	}
	return errors.Join(f.container.Push(node.Archive(digest), zip, nil, 0o644), zip.Close())
}

// pruneArchives removes the zips that the node neither needs nor could go back to.
func (f *Files) pruneArchives() error {
	digests := slices.Collect(maps.Values(f.Staged.Inputs.Install))
	if good := f.Volume.Ledger.Good; good != nil {
		digests = slices.AppendSeq(digests, maps.Values(good.Install))
	}
	files, err := f.container.List(node.ArchivesDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if kept := path.Join(node.ArchivesDir, file.Name); !slices.ContainsFunc(digests, func(digest string) bool { return node.Archive(digest) == kept }) {
			err = errors.Join(err, f.container.Remove(kept))
		}
	}
	return err
}
