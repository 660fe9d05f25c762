package juju

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"os/exec"
	"time"
)

const (
	// toolTimeout is generous because resource-get downloads the resource.
	toolTimeout = 10 * time.Minute
	// dialTimeout covers the connection and its first answer.
	dialTimeout = 10 * time.Second
)

// Agent runs hook tools through the unit agent's socket, which spares a
// process for each call. That protocol is Juju's own affair, so if the agent
// does not speak it as we expect, Agent runs the tools on PATH instead.
type Agent struct {
	contextID, dir string
	conn           net.Conn
	client         *rpc.Client
}

// The fields of Juju's jujuc request, which gob matches by name.
type agentRequest struct {
	ContextId   string //nolint:revive // Juju's spelling is the wire format.
	Dir         string
	CommandName string
	Args        []string
	StdinSet    bool
	Stdin       []byte
}

// DialAgent connects to the agent that runs this hook.
func DialAgent(ctx context.Context, getenv func(string) string) *Agent {
	agent := &Agent{contextID: getenv("JUJU_CONTEXT_ID"), dir: getenv("JUJU_CHARM_DIR")}
	if getenv("JUJU_AGENT_SOCKET_NETWORK") != "unix" {
		return agent
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", getenv("JUJU_AGENT_SOCKET_ADDRESS"))
	if err != nil {
		return agent
	}
	agent.conn, agent.client = conn, rpc.NewClient(conn)
	// Try the protocol with a read, so that no write is ever sent both ways.
	// The agent answers this one from memory.
	deadline, _ := ctx.Deadline()
	out, err := agent.call(deadline, "is-leader", []string{jsonFormat}, nil)
	if answer := string(bytes.TrimSpace(out.Stdout)); err != nil || answer != "true" && answer != "false" {
		agent.Close()
	}
	return agent
}

// Close hangs up.
func (a *Agent) Close() {
	if a.client != nil {
		_ = a.client.Close()
		a.client = nil
	}
}

// Run implements Runner.
func (a *Agent) Run(tool string, args []string, stdin []byte) (Output, error) {
	if a.client != nil {
		return a.call(time.Now().Add(toolTimeout), tool, args, stdin)
	}
	return execute(tool, args, stdin)
}

func (a *Agent) call(deadline time.Time, tool string, args []string, stdin []byte) (Output, error) {
	if err := a.conn.SetDeadline(deadline); err != nil {
		return Output{}, fmt.Errorf("cannot reach the unit agent: %w", err)
	}
	// The client reads all the time, so a deadline left in place would end it.
	defer func() { _ = a.conn.SetDeadline(time.Time{}) }()
	request := agentRequest{ContextId: a.contextID, Dir: a.dir, CommandName: tool, Args: args, StdinSet: true, Stdin: stdin}
	var out Output
	if err := a.client.Call("Jujuc.Main", request, &out); err != nil {
		return Output{}, fmt.Errorf("cannot reach the unit agent: %w", err)
	}
	return out, nil
}

func execute(tool string, args []string, stdin []byte) (Output, error) {
	ctx, cancel := context.WithTimeout(context.Background(), toolTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && (!errors.As(err, &exit) || !exit.Exited()) {
		return Output{}, err
	}
	return Output{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}, nil
}
