package helper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"opensearch-charm/internal/node"
)

// logsRoom is more than the log files can grow to, by the limits in the templates
// log4j2.properties and charm.options.
const logsRoom = 512 << 20

// giveToNode makes folders, or takes them from root, so that the node's user can
// write to them. In Canonical's rock only the home itself is that user's.
func (c container) giveToNode(image node.Image, dirs ...string) error {
	for _, dir := range dirs {
		if err := errors.Join(os.MkdirAll(c.root+dir, 0o755), os.Lchown(c.root+dir, image.Owner.UID, image.Owner.GID)); err != nil {
			return fmt.Errorf("cannot give %s to the node's user: %w", dir, err)
		}
	}
	return nil
}

// prepareLogs readies the places where the JVM writes, and reports whether the
// logs volume can take a dump of the heap.
func (c container) prepareLogs(image node.Image, heapMiB int64) (dump bool, err error) {
	// The JVM opens the log that the image's jvm.options names there, or exits,
	// before it reads the option that moves it.
	if err := c.giveToNode(image, node.Home+"/logs"); err != nil {
		return false, err
	}
	if c.space(c.root+node.LogsDir).Available < logsRoom {
		// An earlier release left one of these at each failure, whatever the room.
		dumps, _ := filepath.Glob(c.root + node.LogsDir + "/java_pid*.hprof")
		for _, file := range dumps {
			if os.Remove(file) == nil {
				fmt.Fprintln(c.stderr, "removed a heap dump that left the logs no room:", file)
			}
		}
	}
	// A dump has references of 8 bytes where the heap has 4.
	return c.space(c.root+node.LogsDir).Available >= logsRoom+2*heapMiB<<20, nil
}

// measure counts as available what a user other than root can still write.
func measure(dir string) node.Space {
	var volume syscall.Statfs_t
	if syscall.Statfs(dir, &volume) != nil {
		return node.Space{}
	}
	return node.Space{Path: dir, Size: int64(volume.Blocks) * volume.Bsize, Available: int64(volume.Bavail) * volume.Bsize} //nolint:gosec // No volume is that large.
}

// noteFull brings the record of full volumes up to date, and reports whether it has changed.
func (c container) noteFull() bool {
	known, _ := load[node.FullVolumes](c.root + node.FullFile)
	full := node.FullAmong(c.space(c.root+node.Volume), c.space(c.root+node.LogsDir))
	switch {
	case slices.EqualFunc(known, full, func(a, b node.Space) bool { return a.Path == b.Path }):
		return false
	case len(full) == 0:
		return os.Remove(c.root+node.FullFile) == nil
	}
	return store(c.root+node.FullFile, full) == nil
}
