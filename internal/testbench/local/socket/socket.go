// Package socket reaches Unix sockets in folders of any depth. A socket's path
// may have only 108 bytes, so it goes through the open folder's descriptor.
package socket

import (
	"context"
	"fmt"
	"net"
	"os"
)

// Dir is an open folder that holds sockets.
type Dir struct{ *os.File }

// OpenDir opens a folder. Its paths are valid until it is closed.
func OpenDir(path string) (Dir, error) {
	file, err := os.Open(path)
	return Dir{file}, err
}

// Path returns a short path to a socket in the folder, for this process only.
func (d Dir) Path(name string) string { return PathAt(int(d.Fd()), name) }

// PathAt is Path for a folder's bare descriptor.
func PathAt(fd int, name string) string { return fmt.Sprintf("/proc/self/fd/%d/%s", fd, name) }

// Listen creates a socket in the folder. Close it before the folder.
func (d Dir) Listen(ctx context.Context, name string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "unix", d.Path(name))
}

// Dial connects to a socket in the folder.
func (d Dir) Dial(ctx context.Context, name string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", d.Path(name))
}
