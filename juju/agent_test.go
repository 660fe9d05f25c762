package juju_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/juju"
)

// Request and Response are written out again, as Juju declares them.
type (
	Request struct {
		ContextId, Dir, CommandName string //nolint:revive // Juju's spelling is the wire format.
		Args                        []string
		StdinSet                    bool
		Stdin                       []byte
	}
	Response struct {
		Code           int
		Stdout, Stderr []byte
	}
	// Jujuc answers is-leader, and echoes any other call.
	Jujuc struct {
		context, leader string
		calls           atomic.Int32
	}
)

func (j *Jujuc) Main(request Request, response *Response) error {
	j.calls.Add(1)
	switch {
	case request.ContextId != j.context || !filepath.IsAbs(request.Dir) || !request.StdinSet || request.CommandName == "crash":
		return errors.New("bad request")
	case request.CommandName == "is-leader":
		response.Stdout = []byte(j.leader)
	default:
		*response = Response{Code: 2, Stdout: request.Stdin, Stderr: []byte("socket " + request.Args[0])}
	}
	return nil
}

func (j *Jujuc) serve(conn net.Conn) {
	server := rpc.NewServer()
	if server.Register(j) == nil {
		server.ServeConn(conn)
	}
}

// dial connects to a socket with serve behind it, or to none. The tools on PATH echo too.
func dial(ctx context.Context, t *testing.T, serve func(net.Conn)) *juju.Agent {
	dir := t.TempDir()
	t.Chdir(dir) // The whole path may be too long for a socket.
	t.Setenv("PATH", dir)
	for _, tool := range []string{"state-set", "crash"} {
		script := "#!/bin/sh\nread -r line; printf %s \"$line\"; printf 'program %s' \"$1\" >&2; exit 2\n"
		require.NoError(t, os.WriteFile(tool, []byte(script), 0o700))
	}
	if serve != nil {
		listener := world.Must(net.Listen("unix", "agent"))
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			if conn, err := listener.Accept(); err == nil {
				serve(conn)
				_ = conn.Close()
			}
		}()
	}
	agent := juju.DialAgent(ctx, getenv("CONTEXT_ID=ours CHARM_DIR=/charm AGENT_SOCKET_NETWORK=unix AGENT_SOCKET_ADDRESS=agent"))
	t.Cleanup(agent.Close)
	return agent
}

func TestAgentUsesTheSocket(t *testing.T) {
	server := &Jujuc{context: "ours", leader: "true\n"}
	agent := dial(t.Context(), t, server.serve)
	assert.True(t, world.Must(juju.NewClient(juju.Hook{}, agent).IsLeader()))
	assert.EqualValues(t, 2, server.calls.Load(), "the trial of the protocol, and the question")
	assert.Equal(t, juju.Output{Code: 2, Stdout: []byte("in"), Stderr: []byte("socket a b")}, world.Must(agent.Run("state-set", []string{"a b"}, []byte("in"))))
	_, err := agent.Run("crash", []string{"x"}, nil)
	assert.ErrorContains(t, err, "bad request", "a call that may have been applied is not sent the other way")
}

func TestAgentFallsBackToPrograms(t *testing.T) {
	for name, serve := range map[string]func(net.Conn){
		"no socket":        nil,
		"hangs up":         func(net.Conn) {},
		"another protocol": func(conn net.Conn) { _, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n") },
		"refuses":          (&Jujuc{context: "theirs", leader: "true"}).serve,
		"odd answer":       (&Jujuc{context: "ours", leader: "True"}).serve,
		"silent":           func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			agent := dial(ctx, t, serve)
			assert.Equal(t, juju.Output{Code: 2, Stdout: []byte("in"), Stderr: []byte("program a b")}, world.Must(agent.Run("state-set", []string{"a b"}, []byte("in"))))
			_, err := agent.Run("is-leader", []string{"--format=json"}, nil)
			assert.ErrorContains(t, err, "executable file not found")
		})
	}
}
