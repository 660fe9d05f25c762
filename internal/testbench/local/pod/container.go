// Package pod runs containers on one Linux machine through bubblewrap, as root
// or as an ordinary user.
//
// A container sees its image, a folder tree, at the image's real paths, with the
// host's programs and libraries read-only beneath it. What it writes outside its
// mounts is lost when it ends. It has its own processes and host name, and the
// host's network. It keeps programs apart; it is not a security boundary.
package pod

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Container describes a container. Each Start makes a fresh one.
type Container struct {
	Tools Tools
	// Image is a folder from FindImage. Without one the container has only the
	// host's system folders, python3 among them.
	Image string
	// Scratch is a folder, created if need be, for the container's generated
	// files. Containers may share it.
	Scratch  string
	Hostname string
	// Hosts is seen as /etc/hosts. Without it only localhost and Hostname resolve.
	Hosts  *Hosts
	Mounts []Mount
	// Env holds KEY=value entries, which add to PATH and HOSTNAME or replace them.
	Env []string
	// MemoryLimit, in bytes, is shown at /sys/fs/cgroup/memory.max but not
	// enforced. Zero means no limit.
	MemoryLimit int64
	// UID and GID own every process when root starts the container. When an
	// ordinary user does, every process is that user's.
	UID, GID int
	// Output receives the main process's standard output and error.
	Output io.Writer
}

// Mount shows a file or folder of the host in a container.
type Mount struct {
	Source   string
	Target   string
	ReadOnly bool
}

// Running is a container that has been started. It is safe for concurrent use.
type Running struct {
	spec    Container
	control *net.UnixConn
	main    *Cmd
	exit    error
	done    chan struct{}
}

// Start starts the container with argv as its main process. The container ends,
// with every process in it, when that process or the calling program does.
func (c Container) Start(argv []string) (*Running, error) {
	r, err := c.start(argv)
	if err != nil {
		return nil, fmt.Errorf("cannot start a container for %q: %w", c.Hostname, err)
	}
	return r, nil
}

func (c Container) start(argv []string) (*Running, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.Scratch, 0o755); err != nil {
		return nil, err
	}
	layer, err := os.MkdirTemp(c.Scratch, "layer-")
	if err != nil {
		return nil, err
	}
	var complaints bytes.Buffer
	bwrap, control, err := c.launch(layer, &complaints)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(layer))
	}
	// Bubblewrap outlives process 1, which outlives all others in its namespace.
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_ = bwrap.Wait() // The main process's status is the one that matters.
		control.Close()
		_ = os.RemoveAll(layer) // Anything left goes with the caller's scratch folder.
	}()

	r := &Running{spec: c, control: control, done: make(chan struct{})}
	r.main = r.Command(argv, c.environ(), "/")
	r.main.Stdout, r.main.Stderr = c.Output, c.Output
	if err := r.main.Start(); err != nil {
		control.Close()
		<-gone
		if complaints.Len() > 0 {
			return nil, bwrapError(complaints.String())
		}
		return nil, err
	}
	go func() {
		defer close(r.done)
		r.exit = r.main.Wait()
		control.Close()
		<-gone
	}()
	return r, nil
}

func (c Container) validate() error {
	switch {
	case c.Tools.Bwrap == "":
		return errors.New("no path to bubblewrap is given")
	case c.Scratch == "":
		return errors.New("no scratch folder is given")
	case c.Hostname == "" || len(c.Hostname) > 63:
		return errors.New("a host name needs 1 to 63 characters")
	case c.MemoryLimit < 0:
		return fmt.Errorf("memory limit %d is negative", c.MemoryLimit)
	}
	for _, mount := range c.Mounts {
		if !path.IsAbs(mount.Target) || path.Clean(mount.Target) == "/" {
			return fmt.Errorf("mount target %q is not an absolute path below /", mount.Target)
		}
		if _, err := os.Stat(mount.Source); err != nil {
			return fmt.Errorf("cannot mount %s: %w", mount.Target, err)
		}
	}
	return nil
}

// launch starts bubblewrap with this very program as process 1; see serve.
func (c Container) launch(layer string, stderr io.Writer) (*exec.Cmd, *net.UnixConn, error) {
	args, err := c.filesystem(layer)
	if err != nil {
		return nil, nil, err
	}
	args = append(args, "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-uts", "--hostname", c.Hostname, "--chdir", "/")
	if os.Geteuid() == 0 {
		// Root keeps what a Kubernetes container needs to manage files and users.
		args = append(args, "--cap-drop", "ALL")
		for _, name := range []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE"} {
			args = append(args, "--cap-add", "CAP_"+name)
		}
	}
	args = append(args, "--argv0", initName, "--", fmt.Sprintf("/proc/self/fd/%d", executableFD))

	// An open file, unlike a path, survives a rebuild of this program.
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, nil, err
	}
	defer self.Close()
	control, theirs, err := socketPair(syscall.SOCK_SEQPACKET)
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()

	cmd := exec.Command(c.Tools.Bwrap, args...)
	cmd.Env = []string{}
	cmd.Stderr = stderr
	cmd.ExtraFiles = []*os.File{theirs, self}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		control.Close()
		return nil, nil, err
	}
	return cmd, control, nil
}

func bwrapError(output string) error {
	output = strings.TrimSpace(output)
	if strings.Contains(output, "namespace") || strings.Contains(output, "uid map") {
		return fmt.Errorf("%s; run as root, or let ordinary users create user namespaces (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0)", output)
	}
	return errors.New(output)
}

func (c Container) environ() []string {
	return slices.Concat([]string{defaultPath, "HOSTNAME=" + c.Hostname}, c.Env)
}

// Done is closed once the container has ended and none of its processes is left.
func (r *Running) Done() <-chan struct{} {
	return r.done
}

// Wait waits for the container to end, and reports how its main process did, as Cmd.Wait does.
func (r *Running) Wait() error {
	<-r.done
	return r.exit
}

// Stop sends SIGTERM to the main process and, after grace, kills all that is
// left. It returns when the container has ended.
func (r *Running) Stop(grace time.Duration) {
	r.main.Signal(syscall.SIGTERM)
	select {
	case <-r.done:
	case <-time.After(grace):
		r.Kill()
	}
}

// Kill kills every process in the container and returns when they are gone.
func (r *Running) Kill() {
	r.control.Close()
	<-r.done
}
