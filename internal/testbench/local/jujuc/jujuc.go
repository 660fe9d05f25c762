// Package jujuc is the program behind every hook tool. It hands its name and
// arguments to the unit agent, which does all the work.
package jujuc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
)

// needsStdin is the agent's answer to a call that must be repeated with stdin.
const needsStdin = "hook tool requires stdin, none supplied"

// Request is the argument of Jujuc.Main. Gob matches the fields by name.
type Request struct {
	ContextId   string //nolint:revive // Juju's spelling.
	Dir         string
	CommandName string
	Args        []string
	StdinSet    bool
	Stdin       []byte
}

// Response is the result of Jujuc.Main.
type Response struct {
	Code           int
	Stdout, Stderr []byte
}

// Main runs the hook tool that args[0] names, and returns its exit code.
func Main(args []string) int {
	response, err := call(filepath.Base(args[0]), args[1:])
	if err == nil {
		_, outErr := os.Stdout.Write(response.Stdout)
		_, errErr := os.Stderr.Write(response.Stderr)
		err = errors.Join(outErr, errErr)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		return 1
	}
	return response.Code
}

func call(name string, args []string) (Response, error) {
	var response Response
	request := Request{ContextId: os.Getenv("JUJU_CONTEXT_ID"), CommandName: name, Args: args}
	if request.ContextId == "" {
		return response, errors.New("JUJU_CONTEXT_ID not set: hook tools work only in a hook, an action or juju exec")
	}
	var err error
	if request.Dir, err = os.Getwd(); err != nil {
		return response, err
	}
	conn, err := new(net.Dialer).DialContext(context.Background(), "unix", os.Getenv("JUJU_AGENT_SOCKET_ADDRESS"))
	if err != nil {
		return response, err
	}
	client := rpc.NewClient(conn)
	defer client.Close()
	err = client.Call("Jujuc.Main", request, &response)
	if errors.Is(err, rpc.ServerError(needsStdin)) {
		request.StdinSet = true
		if request.Stdin, err = io.ReadAll(os.Stdin); err == nil {
			err = client.Call("Jujuc.Main", request, &response)
		}
	}
	return response, err
}
