package helper

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
)

// box is a container in a folder, with shell scripts for OpenSearch's programs.
// Its tests are not parallel: a script cannot be run while a child that another
// test has forked still holds it open for writing.
type box struct {
	container
	t     *testing.T
	image node.Image
	// socket holds the node's port, which refuses connections until it listens.
	socket int
}

func newBox(t *testing.T) *box {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(socket)
	require.NoError(t, err)
	b := &box{
		container: container{root: t.TempDir(), httpPort: address.(*syscall.SockaddrInet4).Port, stdout: &tail{}, stderr: &tail{}, space: measure},
		t:         t, socket: socket,
		image: node.Image{
			Host: "127.0.0.1", Config: "/etc/opensearch", Owner: containers.Owner{UID: os.Geteuid(), GID: os.Getegid()},
			Plugins: map[string]node.Plugin{"opensearch-knn": {Dir: pluginsDir + "/knn"}, "reindex": {Dir: node.Home + "/modules/reindex"}},
		},
	}
	b.write(node.ImageFile, string(stored.Encode(b.image)))
	b.write(pluginsDir+"/knn/jar", "the image's")
	return b
}

func (b *box) write(file, content string) {
	require.NoError(b.t, os.MkdirAll(filepath.Dir(b.root+file), 0o755))
	require.NoError(b.t, os.WriteFile(b.root+file, []byte(content), 0o755))
}

// program puts a script into bin. It runs in the folder above that.
func (b *box) program(name, script string) {
	b.write(node.Home+"/bin/"+name, "#!/bin/sh\n"+script+"\n")
}

func (b *box) listen() { require.NoError(b.t, syscall.Listen(b.socket, 16)) }

// when calls do as soon as a program has printed a text.
func (b *box) when(text string, do func()) {
	b.stdout = writerFunc(func(output []byte) {
		if bytes.Contains(output, []byte(text)) {
			do()
		}
	})
}

type writerFunc func([]byte)

func (w writerFunc) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}

func record[T stored.Format](b *box, file string) T {
	value, err := load[T](b.root + file)
	assert.NoError(b.t, err)
	return value
}

func TestRunGivesAToolItsPathsAndPassesOnItsExitCode(t *testing.T) {
	t.Setenv("HOME", "/root")
	b := newBox(t)
	b.program("opensearch-node", `echo "$HOME $OPENSEARCH_PATH_CONF $# $2"; echo warning >&2; exit 64`)
	assert.Equal(t, 64, b.main(t.Context(), []string{Run, "opensearch-node", "first", "a b"}))
	assert.Equal(t, node.Home+" /etc/opensearch 2 a b\n", b.stdout.(*tail).String())
	assert.Equal(t, "warning\n", b.stderr.(*tail).String())
}

func TestAWrongCommandLineIsExplained(t *testing.T) {
	for want, args := range map[string][]string{"usage: helper run": {Run}, "usage:": {Launch, "now"}, "bin/missing: no such file": {Run, "missing"}} {
		b := newBox(t)
		assert.Equal(t, 1, b.main(t.Context(), args))
		assert.Contains(t, b.stderr.(*tail).String(), want)
	}
}
