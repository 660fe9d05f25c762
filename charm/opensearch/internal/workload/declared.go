package workload

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/configfile"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// DeclaredFiles are those that the operator and the plugins want in the config folder.
type DeclaredFiles struct {
	Base
	declaredPass
}

type declaredPass struct {
	// holdsStart says that the node lacks a file, without which shards would fail on it.
	holdsStart bool
	// tried holds the paths that Try has written to.
	tried []string
}

const trialsFolder = configfile.CharmFolder + "/trials"

// write brings the files to those that the leader has accepted. One that this unit cannot
// have yet stays as it is.
func (d *DeclaredFiles) write(context.Context) error {
	wanted := d.Peers.Shared.Files
	d.holdsStart = len(wanted) > 0
	written, err := d.record()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if _, stays := wanted[name]; !stays {
			if err := d.remove(written, name); err != nil {
				return err
			}
		}
	}
	lacking := false
	d.Peers.Own.Files = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		err := d.writeOne(written, name, wanted[name])
		if digest := written[name].Digest; digest != "" {
			d.Peers.Own.Files[name] = digest
		} else {
			// A node with data does not stay down for what needs a person: no shard of it can need the file.
			status, _ := errors.AsType[juju.Status](err)
			lacking = lacking || status.State != juju.StateBlocked || d.Volume.Ledger.Cluster.UUID == ""
		}
		d.Report("files", err)
	}
	d.holdsStart = lacking
	return d.prune(written)
}

func (d *DeclaredFiles) record() (node.Written, error) {
	if _, err := d.container.Stat(node.WrittenFile); errors.Is(err, fs.ErrNotExist) {
		return node.Written{}, nil
	}
	written, err := readRecord[node.Written](d.container, node.WrittenFile)
	if written == nil {
		written = node.Written{}
	}
	return written, err
}

func (d *DeclaredFiles) writeOne(written node.Written, name string, file node.File) error {
	target := d.Node.configFile(name, nil)
	if last := written[name]; last.Digest == file.Digest {
		if info, err := d.container.Stat(target.Path); err == nil && info.Size == last.Size {
			return nil
		}
	}
	if err := d.checkFree(written, name); err != nil {
		return err
	}
	content, err := d.content(name, file)
	if err != nil {
		return err
	}
	written[name] = node.WrittenCopy{}
	if err := writeRecord(d.container, node.WrittenFile, written); err != nil {
		return err
	}
	if err := d.container.Push(target.Path, bytes.NewReader(content), target.Owner, target.Mode); err != nil {
		return err
	}
	written[name] = node.WrittenCopy{Digest: file.Digest, Size: int64(len(content))}
	return writeRecord(d.container, node.WrittenFile, written)
}

func (d *DeclaredFiles) remove(written node.Written, name string) error {
	if err := d.container.Remove(d.Node.configFile(name, nil).Path); err != nil {
		return err
	}
	delete(written, name)
	return writeRecord(d.container, node.WrittenFile, written)
}

// content keeps a large file on the volume, since a new pod may come with another resource.
func (d *DeclaredFiles) content(name string, file node.File) ([]byte, error) {
	if !file.Large {
		contents, err := unit.Load[peer.Contents](d.Unit, unit.FilesLabel)
		if content, has := contents[file.Digest]; has || err != nil {
			return content, err
		}
		return nil, juju.Waiting("waiting for the content of %s", name)
	}
	kept := path.Join(node.LargeFilesDir, file.Digest)
	if content, err := d.container.Read(kept); !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	offered := d.needs.Plugins().File(file.Digest)
	if offered == nil && file.Dropped {
		return nil, juju.Blocked("put %s back in the plugins resource of %s, or change what still reads it", name, d.Juju.Unit.App()).UntilEvent()
	} else if offered == nil {
		return nil, juju.Blocked("attach to %s the plugins resource that has %s: no manifest here offers it", d.Juju.Unit.App(), name).UntilEvent()
	}
	content, err := offered.Read()
	if err == nil {
		err = d.container.Push(kept, bytes.NewReader(content), nil, 0o600)
	}
	return content, err
}

// prune removes the large files that are no longer in use, and the trials of earlier passes.
func (d *DeclaredFiles) prune(written node.Written) error {
	var keep []string
	for _, copied := range written {
		keep = append(keep, copied.Digest)
	}
	for _, file := range d.Peers.Shared.Files {
		keep = append(keep, file.Digest)
	}
	return errors.Join(d.removeBut(node.LargeFilesDir, keep), d.removeBut(d.Node.configFile(trialsFolder, nil).Path, d.tried))
}

func (d *DeclaredFiles) removeBut(dir string, keep []string) error {
	if !d.Node.exists(node.WrittenFile) || !d.Node.exists(dir) {
		return nil
	}
	files, err := d.container.List(dir)
	for _, file := range files {
		if !slices.Contains(keep, file.Name) {
			err = errors.Join(err, d.container.Remove(path.Join(dir, file.Name)))
		}
	}
	return err
}

// CheckFree refuses a path at which the image has a file, or which a link would lead elsewhere.
func (d *DeclaredFiles) CheckFree(name string) error {
	written, err := d.record()
	if err != nil {
		return err
	}
	return d.checkFree(written, name)
}

func (d *DeclaredFiles) checkFree(written node.Written, name string) error {
	for end := range len(name) + 1 {
		if end < len(name) && name[end] != '/' {
			continue
		}
		info, err := d.container.Stat(d.Node.configFile(name[:end], nil).Path)
		_, ours := written[name[:end]]
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case end == len(name) && !ours, end < len(name) && !info.Mode.IsDir():
			return juju.Blocked("fix %q: use another path, since the container already has %s", name, name[:end]).UntilEvent()
		}
	}
	return nil
}

// Try puts a content where this unit's node can read it, until a pass has no need of
// it. It returns the path in the config folder.
func (d *DeclaredFiles) Try(content []byte) (string, error) {
	name := d.Unit.Authority.Digest(string(content))
	d.tried = append(d.tried, name)
	file := d.Node.configFile(path.Join(trialsFolder, name), content)
	if d.Node.exists(file.Path) {
		return path.Join(trialsFolder, name), nil
	}
	return path.Join(trialsFolder, name), d.container.Write(file)
}
