package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"opensearch-charm/internal/testbench/local/jujuc"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/local/socket"
	"opensearch-charm/internal/testbench/model"
)

const (
	agentSocket = "agent.socket"
	readTimeout = 10 * time.Second
)

// installHookTools fills dir with jujuc and a link to it for each tool. This
// program can stand in for a missing jujuc, but is slower to start.
func installHookTools(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program := filepath.Join(filepath.Dir(self), "jujuc")
	if _, err := os.Stat(program); err != nil {
		program = "/proc/self/exe"
	}
	err = errors.Join(os.MkdirAll(dir, 0o755), copyFile(filepath.Join(dir, "jujuc"), program, 0o755))
	for _, name := range model.ToolNames() {
		err = errors.Join(err, os.Symlink("jujuc", filepath.Join(dir, name)))
	}
	return err
}

// toolServer answers the hook tools of one hook.
type toolServer struct {
	hook      *model.Hook
	contextID string
	charm     *pod.Running
}

// serveHookTools opens the agent's socket, which exists only during a hook, and
// returns the function that closes it.
func serveHookTools(ctx context.Context, agentDir string, tools *toolServer) (func(), error) {
	server := rpc.NewServer()
	if err := server.RegisterName("Jujuc", tools); err != nil {
		return nil, err
	}
	dir, err := socket.OpenDir(agentDir)
	if err != nil {
		return nil, err
	}
	listener, err := dir.Listen(ctx, agentSocket)
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	ctx, hangUp := context.WithCancel(ctx)
	closeSocket := func() {
		hangUp()
		listener.Close()
		dir.Close()
	}
	// The hook may run as another user.
	if err := os.Chmod(dir.Path(agentSocket), 0o666); err != nil {
		closeSocket()
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			go server.ServeConn(conn)
		}
	}()
	return closeSocket, nil
}

// Main is the method Jujuc.Main of Juju's protocol.
func (s *toolServer) Main(request jujuc.Request, response *jujuc.Response) error {
	switch {
	case request.ContextId != s.contextID:
		return fmt.Errorf("bad request: expected context id %q, got %q", s.contextID, request.ContextId)
	case !path.IsAbs(request.Dir):
		return errors.New("bad request: Dir is not absolute")
	}
	result, err := s.hook.Call(model.Request{
		Name: request.CommandName, Args: request.Args, Stdin: request.Stdin, StdinSet: request.StdinSet,
		ReadFile: func(file string) ([]byte, error) { return s.readFile(request, file) },
	})
	*response = jujuc.Response(result)
	return err
}

// readFile reads a file as the agent would: in the charm container.
func (s *toolServer) readFile(request jujuc.Request, file string) ([]byte, error) {
	dir := request.Dir
	if strings.HasPrefix(request.CommandName, "secret-") {
		// Juju opens these from the agent's own folder, not from the tool's.
		dir = "/var/lib/juju"
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := s.charm.Command([]string{"cat", "--", file}, nil, dir)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run(ctx)
	if reason, ok := strings.CutPrefix(strings.TrimSpace(stderr.String()), "cat: "); ok {
		err = errors.New("open " + reason)
	}
	return stdout.Bytes(), err
}
