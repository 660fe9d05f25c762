//go:build integration

package pod_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/canonical/pebble/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/local/pod"
)

const (
	patience     = time.Minute
	poll         = 10 * time.Millisecond
	ordinaryUser = 4242
)

var idle = []string{"sleep", "infinity"}

func TestMain(m *testing.M) {
	if scratch := os.Getenv("POD_TEST_PARENT"); scratch != "" {
		parent(scratch)
	}
	os.Exit(m.Run())
}

// parent starts a container whose processes hold our standard output, and waits to be killed.
func parent(scratch string) {
	tools, err := pod.FindTools()
	if err != nil {
		panic(err)
	}
	spec := pod.Container{Tools: tools, Scratch: scratch, Hostname: "db-0", Output: os.Stdout}
	running, err := spec.Start([]string{"sh", "-c", "setsid sleep infinity & echo up; sleep infinity"})
	if err != nil {
		panic(err)
	}
	panic(running.Wait())
}

func newSpec(t *testing.T) pod.Container {
	t.Helper()
	tools, err := pod.FindTools()
	require.NoError(t, err)
	return pod.Container{Tools: tools, Scratch: t.TempDir(), Hostname: "db-0"}
}

func start(t *testing.T, spec pod.Container, argv []string) *pod.Running {
	t.Helper()
	running, err := spec.Start(argv)
	require.NoError(t, err)
	t.Cleanup(running.Kill)
	return running
}

func sh(t *testing.T, running *pod.Running, script string) string {
	t.Helper()
	output, err := running.Command([]string{"sh", "-ec", script}, nil, "").CombinedOutput(t.Context())
	require.NoError(t, err, "%s: %s", script, output)
	return strings.TrimSpace(string(output))
}

func exitCode(t *testing.T, err error) int {
	t.Helper()
	var exit *pod.ExitError
	require.ErrorAs(t, err, &exit)
	return exit.Code
}

func newImage(t *testing.T, files map[string]string) string {
	t.Helper()
	image := t.TempDir()
	for path, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(image, path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(image, path), []byte(text), 0o755))
	}
	return image
}

// heldPipe returns a pipe for a container's output, whose end shows that no process is left.
func heldPipe(t *testing.T) (*bufio.Reader, *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { r.Close() })
	require.NoError(t, r.SetReadDeadline(time.Now().Add(patience)))
	return bufio.NewReader(r), w
}

func requireLine(t *testing.T, r *bufio.Reader, want string) {
	t.Helper()
	line, err := r.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, want+"\n", line)
}

func requireEnd(t *testing.T, r *bufio.Reader) {
	t.Helper()
	_, err := r.ReadByte()
	require.ErrorIs(t, err, io.EOF)
}

func TestImageIsSeenOverTheHostAndNeverChanges(t *testing.T) {
	spec := newSpec(t)
	spec.Image = newImage(t, map[string]string{
		"usr/share/app/conf": "original", "usr/share/app/old/file": "", "usr/lib/app/lib": "library",
		"usr/bin/app": "#!/bin/sh\necho ran", "etc/passwd": "app:x:5000:5000::/:/bin/sh\n",
	})
	volume := t.TempDir()
	spec.Mounts = []pod.Mount{{Source: volume, Target: "/var/lib/app"}}

	first := start(t, spec, idle)
	assert.Equal(t, "ran\nlibrary", sh(t, first, "app; cat /usr/lib/app/lib"))
	assert.Equal(t, "5000", sh(t, first, "id -u app"))
	sh(t, first, "cd /usr/share/app; echo changed >conf; rm -r old; mkdir old /opt; touch /tmp/new /etc/new; echo kept >/var/lib/app/data")
	assert.Equal(t, "changed", sh(t, first, "cat /usr/share/app/conf"))
	first.Kill()

	second := start(t, spec, idle)
	assert.Equal(t, "kept\noriginal", sh(t, second, "cat /var/lib/app/data /usr/share/app/conf /usr/share/app/old/file"))
	assert.Empty(t, sh(t, second, "test ! -e /etc/new; ls -A /tmp"))
	second.Kill()
	left, err := os.ReadDir(spec.Scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestContainerWithoutImage(t *testing.T) {
	spec := newSpec(t)
	spec.Env = []string{"GREETING=hello", "HOSTNAME=other"}
	spec.Mounts = []pod.Mount{
		{Source: newImage(t, map[string]string{"file": "inner"}), Target: "/a/b", ReadOnly: true},
		{Source: t.TempDir(), Target: "/a"},
	}
	running := start(t, spec, idle)
	for script, want := range map[string]string{
		"uname -n":                      "db-0",
		"echo $GREETING $HOSTNAME":      "hello other",
		"cat /sys/fs/cgroup/memory.max": "max",
		"cat /proc/1/cmdline":           "pod-init\x00",
		"ls /proc/self/fd | wc -l":      "4",
		"cat /a/b/file":                 "inner",
		"test -w /a/b || echo no":       "no",
		"test -w /usr/bin || echo no":   "no",
		"python3 -c 'import json, sqlite3, ssl; print(json.dumps([1]))'": "[1]",
	} {
		assert.Equal(t, want, sh(t, running, script), script)
	}
}

func TestMemoryLimitIsShown(t *testing.T) {
	spec := newSpec(t)
	spec.MemoryLimit = 2 << 30
	assert.Equal(t, "2147483648", sh(t, start(t, spec, idle), "cat /sys/fs/cgroup/memory.max"))
}

func TestOnlyRootCanChooseTheUser(t *testing.T) {
	spec := newSpec(t)
	spec.UID, spec.GID = 170, 171
	spec.Mounts = []pod.Mount{{Source: t.TempDir(), Target: "/var/lib/app/data"}}
	want := "170:171"
	if os.Geteuid() != 0 {
		want = fmt.Sprintf("%d:%d", os.Geteuid(), os.Getegid())
	}
	assert.Equal(t, want, sh(t, start(t, spec, idle), "cd /var/lib/app/data; touch /tmp/file /dev/shm/file; stat -c %u:%g /tmp/file"))
}

func TestRunningContainerSeesHostsChange(t *testing.T) {
	const fqdn = "db-0.db-endpoints.test.svc.cluster.local"
	hosts, err := pod.NewHosts(filepath.Join(t.TempDir(), "hosts"))
	require.NoError(t, err)
	spec := newSpec(t)
	spec.Hosts = hosts
	running := start(t, spec, idle)
	resolve := func(name string) string {
		return sh(t, running, "getent ahosts "+name+" | cut -d' ' -f1 | sort -u")
	}

	for _, ip := range []string{"127.9.0.2", "127.9.0.3"} {
		require.NoError(t, hosts.Set(fqdn, ip))
		for _, name := range []string{fqdn, "db-0.db-endpoints.test.svc", "db-0.db-endpoints", "db-0"} {
			assert.Equal(t, ip, resolve(name), name)
		}
	}
	assert.Equal(t, fqdn, sh(t, running, "python3 -c 'import socket; print(socket.getfqdn())'"))
	require.NoError(t, hosts.Remove(fqdn))
	assert.Empty(t, resolve(fqdn))
}

func TestCommand(t *testing.T) {
	running := start(t, newSpec(t), idle)

	t.Run("has streams, environment, folder and status", func(t *testing.T) {
		var stdout, stderr bytes.Buffer
		cmd := running.Command([]string{"sh", "-c", `cat; echo "$A $HOME $PWD" >&2; exit 3`}, []string{"A=1", "A=2"}, "/tmp")
		input := strings.Repeat("x", 1<<20)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
		assert.Equal(t, 3, exitCode(t, cmd.Run(t.Context())))
		assert.Equal(t, len(input), stdout.Len())
		assert.Equal(t, "2  /tmp\n", stderr.String())
	})
	t.Run("does not wait for what it leaves behind", func(t *testing.T) {
		assert.Equal(t, "done", sh(t, running, "sleep infinity & echo done"))
	})
	t.Run("is killed with its children when its context ends", func(t *testing.T) {
		r, w := heldPipe(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		cmd := running.Command([]string{"sh", "-c", "sleep infinity & echo up; wait"}, nil, "")
		cmd.Stdout = w
		result := make(chan error)
		go func() { result <- cmd.Run(ctx) }()
		requireLine(t, r, "up")
		cancel()
		assert.Equal(t, 137, exitCode(t, <-result))
		w.Close()
		requireEnd(t, r)
	})
	t.Run("runs beside others", func(t *testing.T) {
		var group sync.WaitGroup
		for i := range 50 {
			group.Go(func() {
				output, err := running.Command([]string{"echo", strconv.Itoa(i)}, nil, "").CombinedOutput(t.Context())
				assert.NoError(t, err)
				assert.Equal(t, fmt.Sprintln(i), string(output))
			})
		}
		group.Wait()
	})
	t.Run("names what is missing", func(t *testing.T) {
		require.ErrorContains(t, running.Command([]string{"absent"}, nil, "").Start(), `cannot run "absent": no such program in PATH=`)
		require.ErrorContains(t, running.Command(idle, nil, "/absent").Start(), "has no folder /absent")
		require.ErrorContains(t, running.Command(nil, nil, "").Start(), "empty command")
	})
	t.Run("ends with its container", func(t *testing.T) {
		cmd := running.Command(idle, nil, "")
		require.NoError(t, cmd.Start())
		running.Kill()
		assert.Equal(t, 137, exitCode(t, cmd.Wait()))
		require.ErrorIs(t, running.Command(idle, nil, "").Start(), pod.ErrEnded)
	})
}

func TestNoProcessOutlivesItsContainer(t *testing.T) {
	for name, test := range map[string]struct {
		onTerm string
		end    func(*pod.Running)
		code   int
	}{
		"stopped politely":   {"exit 7", func(r *pod.Running) { r.Stop(patience) }, 7},
		"deaf to SIGTERM":    {"", func(r *pod.Running) { r.Stop(poll) }, 137},
		"killed without ado": {"exit 7", (*pod.Running).Kill, 137},
	} {
		t.Run(name, func(t *testing.T) {
			r, w := heldPipe(t)
			spec := newSpec(t)
			spec.Output = w
			running := start(t, spec, []string{"sh", "-c", "trap '" + test.onTerm + "' TERM; setsid sleep infinity & echo up; wait"})
			w.Close()
			requireLine(t, r, "up")
			test.end(running)
			assert.Equal(t, test.code, exitCode(t, running.Wait()))
			requireEnd(t, r)
		})
	}
}

func TestContainerEndsWithItsMainProcess(t *testing.T) {
	var output bytes.Buffer
	spec := newSpec(t)
	spec.Output = &output
	running := start(t, spec, []string{"sh", "-c", "sleep infinity & echo out; echo err >&2"})
	<-running.Done()
	require.NoError(t, running.Wait())
	assert.Equal(t, "out\nerr\n", output.String())
}

func TestContainerEndsWithItsParent(t *testing.T) {
	r, w := heldPipe(t)
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), "POD_TEST_PARENT="+t.TempDir())
	cmd.Stdout, cmd.Stderr = w, os.Stderr
	require.NoError(t, cmd.Start())
	w.Close()
	requireLine(t, r, "up")
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	requireEnd(t, r)
}

func TestStartNamesTheCause(t *testing.T) {
	for want, change := range map[string]func(*pod.Container){
		"no scratch folder":       func(c *pod.Container) { c.Scratch = "" },
		"host name needs":         func(c *pod.Container) { c.Hostname = "" },
		"cannot use the image":    func(c *pod.Container) { c.Image = filepath.Join(c.Scratch, "absent") },
		"cannot mount /data":      func(c *pod.Container) { c.Mounts = []pod.Mount{{Source: c.Scratch + "/absent", Target: "/data"}} },
		"not an absolute path":    func(c *pod.Container) { c.Mounts = []pod.Mount{{Source: c.Scratch, Target: "data"}} },
		"Read-only file system":   func(c *pod.Container) { c.Mounts = []pod.Mount{{Source: c.Scratch, Target: "/usr/bin/absent"}} },
		"no such program in PATH": func(c *pod.Container) { c.Env = []string{"PATH=/absent"} },
	} {
		spec := newSpec(t)
		change(&spec)
		_, err := spec.Start(idle)
		require.ErrorContains(t, err, want)
	}
}

func TestPebbleRunsAServiceAsTheImagesUser(t *testing.T) {
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		uid, gid = 5000, 5000
	}
	sockets, volume := t.TempDir(), t.TempDir()
	spec := newSpec(t)
	spec.Image = newImage(t, map[string]string{"opt/app/run": "#!/bin/sh\ncp /etc/app/conf /data/copy; exec sleep infinity"})
	spec.Env = []string{"PEBBLE=/charm/container", "PEBBLE_SOCKET=/charm/container/pebble.socket"}
	spec.Mounts = []pod.Mount{
		{Source: spec.Tools.Pebble, Target: "/charm/bin/pebble", ReadOnly: true},
		{Source: sockets, Target: "/charm/container"},
		{Source: volume, Target: "/data"},
	}
	running := start(t, spec, []string{"/charm/bin/pebble", "run", "--create-dirs", "--hold"})
	pebble, err := client.New(&client.Config{Socket: filepath.Join(sockets, "pebble.socket")})
	require.NoError(t, err)
	require.Eventually(t, func() bool { _, err := pebble.SysInfo(); return err == nil }, patience, poll)

	require.NoError(t, pebble.Push(&client.PushOptions{
		Path: "/etc/app/conf", Source: strings.NewReader("secret"), MakeDirs: true, Permissions: 0o600, UserID: &uid, GroupID: &gid,
	}))
	sh(t, running, fmt.Sprintf("chown %d:%d /data", uid, gid))
	layer := fmt.Sprintf("services: {app: {override: replace, command: /opt/app/run, user-id: %d, group-id: %d}}", uid, gid)
	require.NoError(t, pebble.AddLayer(&client.AddLayerOptions{Label: "app", LayerData: []byte(layer)}))
	_, err = pebble.Start(&client.ServiceOptions{Names: []string{"app"}})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(filepath.Join(volume, "copy"))
		return string(text) == "secret"
	}, patience, poll)
	assert.Equal(t, fmt.Sprintf("%d:%d", uid, gid), sh(t, running, "stat -c %u:%g /data/copy"))

	running.Stop(patience)
	require.NoError(t, running.Wait())
}

// Root runs all the other tests once more as an ordinary user. For anyone else
// that is how they have just run, and one of them stands for the rest.
func TestAsOrdinaryUser(t *testing.T) {
	tools, err := pod.FindTools()
	require.NoError(t, err)
	// Root's cache may be out of that user's reach, so the programs are copied.
	home, err := os.MkdirTemp("", "pod-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(home)) })
	self, err := os.Executable()
	require.NoError(t, err)
	bwrap, err := filepath.EvalSymlinks(tools.Bwrap)
	require.NoError(t, err)
	const install = `mkdir bin lib; cp "$1" bin/pod.test; cp "$2" bin/pebble; cp "$3" bin/bwrap
		cp "${3%/*}"/../lib/libcap.so* lib || true; chmod -R a+rX .`
	cmd := exec.Command("sh", "-ec", install, "sh", self, tools.Pebble, bwrap)
	cmd.Dir = home
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)

	cmd = exec.Command(filepath.Join(home, "bin/pod.test"), "-test.v", "-test.skip=TestAsOrdinaryUser")
	cmd.Dir, cmd.Env = home, []string{"PATH=" + filepath.Join(home, "bin") + ":" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home}
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(home, ordinaryUser, ordinaryUser))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
	} else {
		cmd.Args = append(cmd.Args, "-test.run=TestPebble")
	}
	output, err = cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "--- PASS: TestPebble")
}

func BenchmarkCommand(b *testing.B) {
	tools, err := pod.FindTools()
	require.NoError(b, err)
	running, err := pod.Container{Tools: tools, Scratch: b.TempDir(), Hostname: "db-0"}.Start(idle)
	require.NoError(b, err)
	defer running.Kill()
	for b.Loop() {
		require.NoError(b, running.Command([]string{"true"}, nil, "").Run(b.Context()))
	}
}
