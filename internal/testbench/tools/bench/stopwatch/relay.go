package main

import (
	"net"
	"net/rpc"
	"os"
	"strconv"
	"sync"

	"opensearch-charm/internal/testbench/local/jujuc"
)

const socketVariable = "JUJU_AGENT_SOCKET_ADDRESS"

// relay stands between a hook and the unit agent, and notes each hook tool.
type relay struct {
	agent *rpc.Client

	mu    sync.Mutex
	tools []string
}

// listen returns the socket that the hook should dial in place of the agent's.
func (r *relay) listen(agent string) (socket string, err error) {
	if r.agent, err = rpc.Dial("unix", agent); err != nil {
		return "", err
	}
	if err := rpc.RegisterName("Jujuc", r); err != nil {
		return "", err
	}
	socket = agent + "." + strconv.Itoa(os.Getpid())
	listener, err := net.Listen("unix", socket)
	if err == nil {
		go rpc.Accept(listener)
	}
	return socket, err
}

// Main is the method Jujuc.Main of Juju's protocol.
func (r *relay) Main(request jujuc.Request, response *jujuc.Response) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tools = append(r.tools, request.CommandName)
	return r.agent.Call("Jujuc.Main", request, response)
}

func (r *relay) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tools
}
