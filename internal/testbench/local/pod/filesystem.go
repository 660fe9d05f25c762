package pod

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// hostRoot is where a container sees the host folders that it shares with its image.
const hostRoot = "/.host"

// hostPaths are what a container borrows from the host. The rest of /etc and
// /usr/share stays out, so that software installed on the host does not seem to
// be part of the image.
var hostPaths = []string{
	"/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec",
	"/usr/share/ca-certificates", "/usr/share/crypto-policies", "/usr/share/terminfo", "/usr/share/zoneinfo",
	"/etc/alternatives", "/etc/ca-certificates", "/etc/crypto-policies", "/etc/ld.so.cache", "/etc/os-release",
	"/etc/pki", "/etc/protocols", "/etc/services", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf",
	"/sys/devices/system",
}

// filesystem fills layer with what a container runtime adds to an image, and
// returns bubblewrap's arguments for the whole tree.
//
// The root is an overlay of the image, that layer, and a writable layer in memory.
// The host's folders are mounted into it rather than being a layer of it, since an
// ordinary user cannot overlay a folder that has mounts below it.
func (c Container) filesystem(layer string) ([]string, error) {
	layer, err := filepath.Abs(layer)
	if err != nil {
		return nil, err
	}
	if err := c.generate(layer); err != nil {
		return nil, err
	}
	var args []string
	if c.Image != "" {
		if _, err := realDir(c.Image); err != nil {
			return nil, fmt.Errorf("cannot use the image: %w", err)
		}
		args = append(args, "--overlay-src", c.Image)
	}
	args = append(args, "--overlay-src", layer, "--tmp-overlay", "/",
		"--proc", "/proc", "--dev", "/dev", "--chmod", "1777", "/dev/shm")

	mounts, err := c.hostMounts(layer)
	if err != nil {
		return nil, err
	}
	if c.Hosts != nil {
		mounts = append(mounts, Mount{Source: c.Hosts.path, Target: "/etc/hosts", ReadOnly: true})
	}
	mounts = append(mounts, c.Mounts...)
	// A mount hides those made earlier below it, so parents go first.
	slices.SortStableFunc(mounts, func(a, b Mount) int {
		return cmp.Compare(len(filepath.Clean(a.Target)), len(filepath.Clean(b.Target)))
	})
	for _, mount := range mounts {
		flag := "--bind"
		if mount.ReadOnly {
			flag = "--ro-bind"
		}
		// Left to itself, bubblewrap makes missing parents that only root can enter.
		args = append(args, "--dir", filepath.Dir(filepath.Clean(mount.Target)), flag, mount.Source, mount.Target)
	}
	return args, nil
}

func (c Container) generate(layer string) error {
	const open = 0o777 | fs.ModeSticky
	for _, dir := range []struct {
		path string
		mode fs.FileMode
	}{
		{"/", 0o755}, {"/etc", 0o755}, {"/etc/ssl", 0o755}, {"/root", 0o700}, {"/run", 0o755}, {"/tmp", open},
		{"/var", 0o755}, {"/var/tmp", open}, {"/usr", 0o755}, {"/usr/share", 0o755}, {"/usr/local", 0o755}, {"/usr/local/bin", 0o755},
		{"/sys", 0o755}, {"/sys/fs", 0o755}, {"/sys/fs/cgroup", 0o755},
	} {
		if err := makeDir(filepath.Join(layer, dir.path), dir.mode); err != nil {
			return err
		}
	}
	memory := "max"
	if c.MemoryLimit > 0 {
		memory = strconv.FormatInt(c.MemoryLimit, 10)
	}
	passwd, group := "root:x:0:0:root:/root:/bin/sh\n", "root:x:0:\n"
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		passwd += fmt.Sprintf("user:x:%d:%d::/tmp:/bin/sh\n", uid, gid)
		group += fmt.Sprintf("user:x:%d:\n", gid)
	}
	for path, text := range map[string]string{
		"/etc/hostname": c.Hostname + "\n",
		"/etc/hosts":    hostsHeader + "127.0.0.1\t" + c.Hostname + "\n",
		"/etc/passwd":   passwd + c.imageAccounts("/etc/passwd"),
		"/etc/group":    group + c.imageAccounts("/etc/group"),
		// No name is looked up in DNS. A resolver that ignores nsswitch.conf gets
		// a loopback address that no pod has.
		"/etc/nsswitch.conf":        "passwd: files\ngroup: files\nhosts: files\n",
		"/etc/resolv.conf":          "nameserver 127.255.255.254\noptions timeout:1 attempts:1\n",
		"/sys/fs/cgroup/memory.max": memory + "\n",
	} {
		if err := writeFile(filepath.Join(layer, path), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// imageAccounts returns the entries of the image's passwd or group file, but root's.
func (c Container) imageAccounts(path string) string {
	if c.Image == "" {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(c.Image, path)) // An image need not name any.
	lines := slices.Collect(strings.Lines(string(text)))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "root:") }), "")
}

// hostMounts lends the container each of hostPaths that the host has. Where the
// image has the same folder, links in layer add the entries that the image lacks.
func (c Container) hostMounts(layer string) ([]Mount, error) {
	var mounts []Mount
	for _, path := range hostPaths {
		host, err := os.Stat(path)
		if err != nil {
			continue
		}
		image, inImage := c.inImage(path)
		target, notLink := os.Readlink(path)
		switch {
		case !inImage && notLink == nil && filepath.Dir(path) == "/":
			err = os.Symlink(target, filepath.Join(layer, path))
		case !inImage:
			mounts = append(mounts, Mount{Source: path, Target: path, ReadOnly: true})
		case image.IsDir() && host.IsDir():
			mounts = append(mounts, Mount{Source: path, Target: hostRoot + path, ReadOnly: true})
			err = c.linkMissing(layer, path)
		}
		if err != nil {
			return nil, err
		}
	}
	if c.Image != "" {
		return mounts, nil
	}
	if prefix, program := otherPython(); program != "" {
		if err := os.Symlink(hostRoot+program, filepath.Join(layer, "/usr/local/bin/python3")); err != nil {
			return nil, err
		}
		mounts = append(mounts, Mount{Source: prefix, Target: hostRoot + prefix, ReadOnly: true},
			Mount{Source: filepath.Join(prefix, "lib"), Target: filepath.Join(prefix, "lib"), ReadOnly: true})
	}
	return mounts, nil
}

func (c Container) inImage(path string) (fs.FileInfo, bool) {
	if c.Image == "" {
		return nil, false
	}
	info, err := os.Lstat(filepath.Join(c.Image, path))
	return info, err == nil
}

func (c Container) linkMissing(layer, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := makeDir(filepath.Join(layer, dir), 0o755); err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, ok := c.inImage(path); ok {
			continue
		}
		target, err := os.Readlink(path)
		if err != nil {
			target = hostRoot + path
		}
		if err := os.Symlink(target, filepath.Join(layer, path)); err != nil {
			return err
		}
	}
	return nil
}

// otherPython finds the Python on PATH, behind any shim, if the system folders have none.
var otherPython = sync.OnceValues(func() (prefix, program string) {
	if _, err := os.Stat("/usr/bin/python3"); err == nil {
		return "", ""
	}
	const script = "import os, sys; print(os.path.realpath(sys.base_prefix)); print(os.path.realpath(sys.executable))"
	output, err := exec.Command("python3", "-c", script).Output()
	if err != nil {
		return "", ""
	}
	prefix, program, _ = strings.Cut(strings.TrimSpace(string(output)), "\n")
	return prefix, program
})

// makeDir and writeFile give exactly the mode asked for, whatever the umask.
func makeDir(path string, mode fs.FileMode) error {
	return errors.Join(os.MkdirAll(path, mode), os.Chmod(path, mode))
}

func writeFile(path, text string, mode fs.FileMode) error {
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
