package helper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	if c.free(c.root+node.LogsDir) < logsRoom {
		// An earlier release left one of these at each failure, whatever the room.
		dumps, _ := filepath.Glob(c.root + node.LogsDir + "/java_pid*.hprof")
		for _, file := range dumps {
			if os.Remove(file) == nil {
				fmt.Fprintln(c.stderr, "removed a heap dump that left the logs no room:", file)
			}
		}
	}
	// A dump has references of 8 bytes where the heap has 4.
	return c.free(c.root+node.LogsDir) >= logsRoom+2*heapMiB<<20, nil
}

// freeSpace returns the bytes that a user can still write, or zero if that is unknown.
func freeSpace(dir string) int64 {
	var volume syscall.Statfs_t
	if syscall.Statfs(dir, &volume) != nil {
		return 0
	}
	return int64(volume.Bavail) * volume.Bsize //nolint:gosec // No volume is that large.
}
