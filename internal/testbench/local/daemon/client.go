package daemon

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"opensearch-charm/internal/testbench/local/socket"
)

// readyFD is the daemon's end of a pipe. It closes it once it listens, or first
// writes why it cannot.
const readyFD = 3

// ErrNotRunning says that a folder has no daemon.
var ErrNotRunning = errors.New("no daemon is running")

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	dir, err := socket.OpenDir(path)
	var conn net.Conn
	if err == nil {
		defer dir.Close()
		conn, err = dir.Dial(ctx, socketName)
	}
	switch {
	case errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, ErrNotRunning
	case err != nil:
		return nil, fmt.Errorf("cannot reach the model in %s: %w", path, err)
	}
	return conn, nil
}

// Running reports whether a folder has a daemon.
func Running(ctx context.Context, dir string) bool {
	conn, err := dial(ctx, dir)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Spawn starts this program with args, in a session of its own, and waits until
// a daemon listens. The program must call [Serve].
func Spawn(args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	cmd := exec.Command(self, args...)
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return fmt.Errorf("cannot start the model: %w", err)
	}
	complaint, err := io.ReadAll(ours)
	if len(complaint) > 0 {
		return errors.New(strings.TrimSpace(string(complaint)))
	}
	return errors.Join(err, cmd.Process.Release())
}

// Run has a folder's daemon run a command, and returns its exit code.
func Run(ctx context.Context, dir string, request Request, streams Streams) (int, error) {
	conn, err := dial(ctx, dir)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	encoder, decoder := gob.NewEncoder(conn), gob.NewDecoder(conn)
	if err := encoder.Encode(request); err != nil {
		return 0, err
	}
	for {
		var message output
		if decoder.Decode(&message) != nil {
			return 0, errors.New("the model ended while the command ran")
		}
		switch {
		case message.Done:
			return message.Code, nil
		case message.WantsInput:
			go sendInput(encoder, streams.In)
		case len(message.Stdout) > 0:
			_, err = streams.Out.Write(message.Stdout)
		default:
			_, err = streams.Err.Write(message.Stderr)
		}
		if err != nil {
			return 0, err
		}
	}
}

// sendInput has no errors to report: a command need not read all its input.
func sendInput(encoder *gob.Encoder, in io.Reader) {
	_, _ = io.Copy(writerFunc(func(data []byte) error { return encoder.Encode(input{Data: data}) }), in)
	_ = encoder.Encode(input{EOF: true})
}

// AwaitEnd waits until a folder's daemon has exited, and then calls clean while
// no other can start.
func AwaitEnd(path string, clean func() error) error {
	dir, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(socket.Dir{File: dir}.Path(socketName)), clean())
}
