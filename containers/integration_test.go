//go:build integration

package containers_test

import (
	"context"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/local/pod"
)

// realPebble starts a Pebble of the test's own.
func realPebble(t *testing.T) (p containers.Pebble, stop func()) {
	tools, err := pod.FindTools()
	require.NoError(t, err)
	t.Chdir(t.TempDir()) // The whole path may be too long for a socket.
	cmd := exec.Command(tools.Pebble, "run", "--hold")
	cmd.Env = []string{"PEBBLE=" + t.TempDir(), "PEBBLE_SOCKET=pebble.socket", "PATH=" + os.Getenv("PATH")}
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	p = world.Must(containers.Dial("pebble.socket"))
	require.Eventually(t, func() bool { return p.Ping() == nil }, time.Minute, 10*time.Millisecond)
	return p, stop
}

func TestRealFiles(t *testing.T) {
	p, stop := realPebble(t)
	dir := t.TempDir()
	file := containers.File{
		Path: filepath.Join(dir, `new/ż "a" [b]*&c`), Mode: 0o664, Content: []byte("\x00\xff\r\n--"),
		Owner: &containers.Owner{UID: os.Getuid(), GID: os.Getgid()},
	}
	_, statErr := p.Stat(file.Path)
	_, listErr := p.List(filepath.Dir(file.Path))
	_, readErr := containers.NewContainer(p).Read(file.Path)
	for _, err := range []error{statErr, listErr, readErr} {
		assert.ErrorIs(t, err, fs.ErrNotExist)
	}
	require.NoError(t, containers.NewContainer(p).Write(file))
	assert.Equal(t, file.Content, world.Must(os.ReadFile(file.Path)))
	assert.True(t, world.Must(containers.NewContainer(p).Has(file)))

	require.NoError(t, os.Symlink("new", dir+"/link"))
	assert.True(t, world.Must(fs.Stat(containers.NewContainer(p).FS(dir), "link")).IsDir())
	require.NoError(t, p.MakeDir(dir+"/new/a/b", nil, 0o700))
	assert.Equal(t, fs.ModeDir|0o700, world.Must(p.Stat(dir+"/new/a/b")).Mode)
	for range 2 {
		require.NoError(t, p.Remove(dir+"/new"))
	}
	assert.NoDirExists(t, dir+"/new")
	require.NoError(t, p.Notify("example.com/wake"))

	stop()
	assert.ErrorIs(t, p.Ping(), containers.ErrUnreachable)
	assert.ErrorIs(t, p.Notify("example.com/wake"), containers.ErrUnreachable)
	assert.ErrorIs(t, p.Push(file.Path, strings.NewReader(""), nil, 0o600), containers.ErrUnreachable)
}

func TestRealExec(t *testing.T) {
	p, _ := realPebble(t)
	out, err := p.Exec(t.Context(), containers.Command{
		Args: []string{"sh", "-c", `cat; printf %s "$1$NAME"`, "sh", " 'a' "}, Env: map[string]string{"NAME": "ż"}, Stdin: []byte("in"),
	})
	require.NoError(t, err)
	assert.Equal(t, "in 'a' ż", string(out))
	_, err = p.Exec(t.Context(), containers.Command{Args: []string{"sh", "-c", "echo why >&2; exit 3"}})
	assert.EqualError(t, err, "cannot run sh: exit status 3: why")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = p.Exec(ctx, containers.Command{Args: []string{"sleep", "600"}})
	assert.Error(t, err)
}

func TestRealLayerReadsBackAsAdded(t *testing.T) {
	p, _ := realPebble(t)
	listener := world.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	uid, gid := os.Getuid(), os.Getgid()
	full := containers.Layer{
		Services: map[string]containers.Service{"web": {
			Command: `sh -c 'echo "a: b"'`, Startup: "disabled", Environment: map[string]string{"A": "null", "B": "1.10", "C": "x\n ż", "D": ""},
			UserID: &uid, GroupID: &gid, WorkingDir: "/", KillDelay: 90 * time.Second, BackoffLimit: 1500 * time.Millisecond,
		}},
		Checks: map[string]containers.Check{"ready": {Level: "ready", Period: time.Hour, Threshold: 1, TCP: &containers.TCPProbe{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}}},
	}
	require.NoError(t, p.AddLayer("web", full))
	assert.Equal(t, full, world.Must(p.Plan()))
	assert.True(t, world.Must(p.CheckUp("ready")))
	assert.False(t, world.Must(p.CheckUp("unknown")))

	bare := containers.Layer{
		Services: map[string]containers.Service{"web": {Command: "true", Environment: map[string]string{}}},
		Checks:   map[string]containers.Check{"ready": {TCP: full.Checks["ready"].TCP}},
	}
	assert.False(t, world.Must(containers.NewContainer(p).HasLayer(bare)))
	require.NoError(t, p.AddLayer("web", bare))
	assert.True(t, world.Must(containers.NewContainer(p).HasLayer(bare)), "%+v", world.Must(p.Plan()))
}

func TestRealRestartOwedSurvivesAHookThatDies(t *testing.T) {
	p, _ := realPebble(t)
	dir := t.TempDir()
	spec := containers.Spec{
		Files: []containers.ConfigFile{{Path: dir + "/v"}},
		Layer: containers.Layer{Services: map[string]containers.Service{"web": {Command: "sh -c 'cat v >>starts; exec sleep 600'", WorkingDir: dir}}},
	}
	hook := func(p containers.Pebble, text string) error {
		return containers.NewHandler("web", containers.NewContainer(p), spec, nil).Configure(version(text))
	}
	started := func(want string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			starts, _ := os.ReadFile(dir + "/starts")
			assert.Equal(t, want, string(starts))
		}, time.Minute, 10*time.Millisecond)
	}
	require.NoError(t, hook(p, "1"))
	started("v1")
	require.Error(t, hook(diesAtReplan{p}, "2"))
	for range 2 {
		require.NoError(t, hook(p, "2"))
		started("v1v2")
	}
	require.NoError(t, p.Stop("web"))
	assert.Equal(t, containers.ServiceInactive, world.Must(p.Services())["web"])
	assert.ErrorContains(t, p.Start("typo"), "cannot start typo")
}

type diesAtReplan struct{ containers.Pebble }

func (diesAtReplan) Replan() error { return context.Canceled }

// noLayers refuses to change the plan.
type noLayers struct{ containers.Pebble }

func (noLayers) AddLayer(string, containers.Layer) error { return fs.ErrPermission }

func TestRealLogTargets(t *testing.T) {
	p, _ := realPebble(t)
	target := containers.LogTarget{Type: "loki", Location: "http://127.0.0.1:1/a", Services: []string{"all"}, Labels: map[string]string{"juju_unit": "os/0"}}
	require.NoError(t, p.AddLayer("image", containers.Layer{LogTargets: map[string]containers.LogTarget{"foreign": target}}))
	moved := target
	moved.Location = "http://127.0.0.1:1/b"
	for _, given := range []map[string]containers.LogTarget{{"loki/0": target}, {"loki/0": moved}, nil, {"loki/0": target}} {
		require.NoError(t, containers.NewContainer(p).SetLogTargets("logging", given))
		require.NoError(t, containers.NewContainer(noLayers{p}).SetLogTargets("logging", given), "a repeat writes nothing")
		var active []containers.LogTarget
		for _, planned := range world.Must(p.Plan()).LogTargets {
			if planned.Services[0] != "-all" {
				active = append(active, planned)
			}
		}
		assert.ElementsMatch(t, append(slices.Collect(maps.Values(given)), target), active)
	}
}
