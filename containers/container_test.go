package containers_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/testbench/fake/pebble"
	"opensearch-charm/internal/testbench/fake/world"
)

var layer = containers.Layer{
	Services: map[string]containers.Service{"web": {Command: "serve"}},
	Checks:   map[string]containers.Check{"ready": containers.ReadyCheck("localhost", 80)},
}

func TestEachFactIsReadOnce(t *testing.T) {
	p := pebble.New()
	require.NoError(t, p.Files.Write("/etc/a", []byte("a"), containers.Owner{}, 0o600))
	var calls []string
	p.Before = func(call pebble.Call) error {
		calls = append(calls, call.String())
		return nil
	}
	c := containers.NewContainer(p)
	for range 2 {
		assert.True(t, c.Reachable())
		require.NoError(t, c.Write(containers.File{Path: "/etc/a", Mode: 0o600, Content: []byte("a")}))
		require.NoError(t, errors.Join(c.Remove("/etc/b"), c.Stop("web")))
		assert.False(t, world.Must(c.HasLayer(layer)))
		assert.False(t, world.Must(c.CheckUp("ready")))
	}
	assert.Equal(t, []string{"ping Pebble", "list /etc", "pull /etc/a", "get services", "get plan", "check ready"}, calls)
	p.Down = true
	c.Forget()
	assert.False(t, c.Reachable())
}

func TestAWriteDropsWhatItOutdates(t *testing.T) {
	p := pebble.New()
	p.OnExec = func(containers.Command) ([]byte, error) {
		return nil, p.Files.Write("/a/b/c", []byte("exec"), containers.Owner{}, 0o600)
	}
	c := containers.NewContainer(p)
	look := func(c *containers.Container) string {
		content, _ := c.Read("/a/b/c")
		top, _ := c.List("/")
		inner, _ := c.List("/a/b")
		return fmt.Sprint(string(content), top, inner, world.Must(c.HasLayer(layer)), world.Must(c.Service("web")), world.Must(c.CheckUp("ready")))
	}
	for i, write := range []func() error{
		func() error { return c.Write(containers.File{Path: "/a/b/c", Mode: 0o600, Content: []byte("one")}) },
		func() error { _, err := c.Exec(t.Context(), containers.Command{}); return err },
		func() error { return c.Remove("/a") },
		func() error { return c.MakeDir("/a/b/d", nil, 0o700) },
		func() error { return c.SetLayer("web", layer) },
		func() error { return c.Start("web") },
		func() error { return c.Stop("web") },
		func() error { return c.Restart("web") },
	} {
		before := look(c)
		require.NoError(t, write())
		assert.NotEqual(t, before, look(c), i)
		assert.Equal(t, look(containers.NewContainer(p)), look(c), i)
	}
}

func TestWriteComparesContentOwnerAndMode(t *testing.T) {
	p := pebble.New()
	file := containers.File{Path: "/etc/a", Mode: 0o600, Content: []byte("one")}
	for i, change := range []func(){
		func() {},
		func() { file.Content = []byte("two") },
		func() { file.Content = nil },
		func() { file.Mode = 0o640 },
		func() { file.Owner = &containers.Owner{UID: 5, GID: 6} },
	} {
		change()
		for range 2 {
			require.NoError(t, containers.NewContainer(p).Write(file))
			assert.Len(t, p.Changes, i+1)
		}
	}
	assert.Equal(t, containers.FileInfo{Name: "a", Mode: 0o640, Owner: *file.Owner}, world.Must(p.Files.Stat("/etc/a")))
}

func TestFS(t *testing.T) {
	p := pebble.New()
	require.NoError(t, p.Files.Write("/srv/dir/a", []byte("text"), containers.Owner{}, 0o600))
	files := containers.NewContainer(p).FS("/srv")
	assert.Equal(t, []string{"dir/a"}, world.Must(fs.Glob(files, "*/*")))
	assert.Equal(t, "text", string(world.Must(fs.ReadFile(files, "dir/a"))))
	assert.Equal(t, "text", string(world.Must(io.ReadAll(world.Must(files.Open("dir/a"))))))
	_, err := files.Open("dir/b")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = fs.ReadFile(files, "../srv/dir/a")
	assert.ErrorIs(t, err, fs.ErrInvalid)
}

// handler returns the handler of a new hook.
func handler(p containers.Pebble) *containers.PebbleHandler {
	files := []containers.ConfigFile{{Path: "/etc/a"}, {Path: "/etc/b", Template: "second"}}
	return containers.NewHandler("web", containers.NewContainer(p), containers.Spec{Files: files, Layer: layer}, nil)
}

func version(text string) containers.Render {
	return func(template string) ([]byte, error) { return []byte(template + text), nil }
}

func TestHandlerReportsItsState(t *testing.T) {
	p := pebble.New()
	state := func(text string) containers.State { return world.Must(handler(p).State(version(text))) }
	assert.Equal(t, containers.State{Reachable: true, Outdated: []string{"/etc/a", "/etc/b"}, Down: []string{"web"}}, state("1"))
	assert.Empty(t, p.Changes)
	require.NoError(t, handler(p).Configure(version("1")))
	assert.Equal(t, containers.State{Reachable: true}, state("1"))
	assert.Equal(t, "second1", string(world.Must(p.Files.Read("/etc/b"))))
	assert.EqualValues(t, 0o640, world.Must(p.Files.Stat("/etc/b")).Mode)
	p.Exit("web")
	assert.Equal(t, []string{"web"}, state("1").Down)
	p.Down = true
	assert.Zero(t, state("1"))
}

func TestOneBadTemplateWritesNothing(t *testing.T) {
	p := pebble.New()
	require.Error(t, handler(p).Configure(func(template string) ([]byte, error) {
		return nil, map[string]error{"second": errors.New("bad")}[template]
	}))
	assert.Empty(t, p.Changes)
}

func TestARestartOwedSurvivesAHookThatDies(t *testing.T) {
	for _, fatal := range []string{"push /etc/a", "push /etc/b", "add-layer web", "replan web"} {
		p := pebble.New()
		var startedWith []string
		p.OnStart = func(string, containers.Service) {
			startedWith = append(startedWith, string(world.Must(p.Files.Read("/etc/b"))))
		}
		require.NoError(t, handler(p).Configure(version("1")))
		p.Before = func(call pebble.Call) error { return map[string]error{fatal: errors.New("killed")}[call.String()] }
		require.Error(t, handler(p).Configure(version("2")), fatal)
		p.Before = nil
		require.NoError(t, handler(p).Configure(version("2")))
		p.Changes = nil
		require.NoError(t, handler(p).Configure(version("2")))
		assert.Empty(t, p.Changes, fatal)
		assert.Equal(t, []string{"second1", "second2"}, startedWith, fatal)
	}
}
