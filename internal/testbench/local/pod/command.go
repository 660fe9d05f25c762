package pod

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// ErrEnded is the cause when a command cannot start because its container has ended.
var ErrEnded = errors.New("the container has ended")

// ExitError reports a command that did not exit with status 0.
type ExitError struct {
	// Code is the exit status or, as in a shell, 128 plus the number of the fatal signal.
	Code int
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("exit status %d", e.Code)
}

func signalCode(sig syscall.Signal) int {
	return 128 + int(sig)
}

// Cmd is a command in a running container, used like an exec.Cmd.
type Cmd struct {
	// A nil stream is the null device, and an *os.File is handed over as it is.
	// Stdout and Stderr may be the same writer.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	control *net.UnixConn
	request request
	conn    *net.UnixConn
	streams streams
	in      *gob.Decoder

	mu  sync.Mutex
	out *gob.Encoder
}

// Command prepares a command to run beside the main process, as the same user.
// A nil env means the container's environment; any other is the whole environment.
// An empty dir means "/".
func (r *Running) Command(argv, env []string, dir string) *Cmd {
	if env == nil {
		env = r.spec.environ()
	}
	req := request{Argv: argv, Env: lastOfEach(env), Dir: cmp.Or(dir, "/")}
	if os.Geteuid() == 0 {
		req.User = &syscall.Credential{Uid: uint32(r.spec.UID), Gid: uint32(r.spec.GID)}
	}
	return &Cmd{control: r.control, request: req}
}

func lastOfEach(env []string) []string {
	var kept []string
	for _, entry := range env {
		key, _, _ := strings.Cut(entry, "=")
		kept = slices.DeleteFunc(kept, func(earlier string) bool { return strings.HasPrefix(earlier, key+"=") })
		kept = append(kept, entry)
	}
	return kept
}

// Start starts the command. If it succeeds, the caller must call Wait.
func (c *Cmd) Start() error {
	if len(c.request.Argv) == 0 {
		return errors.New("cannot run an empty command")
	}
	if err := c.start(); err != nil {
		_ = c.release() // Nothing ran, so no output can have been lost.
		return fmt.Errorf("cannot run %q: %w", c.request.Argv[0], err)
	}
	return nil
}

func (c *Cmd) start() error {
	if err := c.connect(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.in, c.out = gob.NewDecoder(c.conn), gob.NewEncoder(c.conn)
	var reply started
	if c.out.Encode(c.request) != nil || c.in.Decode(&reply) != nil {
		return ErrEnded
	}
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	return nil
}

// connect hands process 1 a new connection and the command's streams.
func (c *Cmd) connect() error {
	defer c.streams.handedOver()
	stdio, err := c.streams.open(c.Stdin, c.Stdout, c.Stderr)
	if err != nil {
		return err
	}
	conn, theirs, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return err
	}
	defer theirs.Close()
	c.conn = conn
	rights := syscall.UnixRights(int(theirs.Fd()), int(stdio[0].Fd()), int(stdio[1].Fd()), int(stdio[2].Fd()))
	if _, _, err := c.control.WriteMsgUnix([]byte{0}, rights, nil); err != nil {
		return ErrEnded
	}
	return nil
}

// Wait waits for the command to exit and for its output to be copied. It does not
// wait for processes that the command left behind. A status other than 0 is an
// *ExitError; a command that ends with its container counts as killed.
func (c *Cmd) Wait() error {
	if c.in == nil {
		return errors.New("cannot wait for a command that has not started")
	}
	var reply exited
	if c.in.Decode(&reply) != nil {
		reply.Code = signalCode(syscall.SIGKILL)
	}
	err := c.release()
	if reply.Code != 0 {
		return &ExitError{Code: reply.Code}
	}
	return err
}

func (c *Cmd) release() error {
	if c.conn != nil {
		c.conn.Close()
	}
	return c.streams.finish()
}

// Run starts the command and waits for it, killing it if ctx ends first.
func (c *Cmd) Run(ctx context.Context) error {
	if err := c.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.Kill)()
	return c.Wait()
}

// CombinedOutput runs the command and returns its standard output and error.
func (c *Cmd) CombinedOutput(ctx context.Context) ([]byte, error) {
	var output bytes.Buffer
	c.Stdout, c.Stderr = &output, &output
	err := c.Run(ctx)
	return output.Bytes(), err
}

// Signal signals the command's process, if it is running.
func (c *Cmd) Signal(sig syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.out != nil {
		_ = c.out.Encode(sig) // This fails only when the command has ended.
	}
}

// Kill kills the command and its process group, if it is running.
func (c *Cmd) Kill() {
	c.Signal(syscall.SIGKILL)
}
