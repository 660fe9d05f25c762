package daemon

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"opensearch-charm/internal/testbench/local/socket"
)

// Handler runs one command, and returns its exit code. The context ends if the
// client hangs up.
type Handler func(ctx context.Context, request Request, streams Streams) int

// Serve is the body of a process that [Spawn] started. If dir has no daemon
// yet, it calls start and serves commands until ctx ends or dir is removed. The
// lock that makes it the only one lasts until the process exits.
func Serve(ctx context.Context, dir string, start func() (Handler, error)) error {
	syscall.CloseOnExec(readyFD)
	syscall.Umask(0o022)
	ready := os.NewFile(readyFD, "ready")
	listener, handle, err := listen(ctx, dir, start)
	if err != nil {
		fmt.Fprintln(ready, err)
	}
	ready.Close()
	if listener == nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		defer stop()
		for range time.Tick(time.Second) {
			if _, err := os.Stat(listener.Addr().String()); err != nil {
				return
			}
		}
	}()
	var commands sync.WaitGroup
	defer commands.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil
		}
		commands.Go(func() { serveCommand(ctx, conn, handle) })
	}
}

// listen returns no listener if another daemon got there first.
func listen(ctx context.Context, path string, start func() (Handler, error)) (net.Listener, Handler, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, nil, fmt.Errorf("cannot use JUJU_LOCAL_DIR: %w", err)
	}
	// A bare descriptor, unlike a File, is not closed by the garbage collector.
	lock, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot use JUJU_LOCAL_DIR %s: %w", path, err)
	}
	for {
		err := syscall.Flock(lock, syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			break
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
		if Running(ctx, path) {
			return nil, nil, nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	handle, err := start()
	if err != nil {
		return nil, nil, err
	}
	address := socket.PathAt(lock, socketName)
	if err := os.RemoveAll(address); err != nil {
		return nil, nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", address)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot listen in %s: %w", path, err)
	}
	return listener, handle, os.Chmod(address, 0o600)
}

func serveCommand(ctx context.Context, conn net.Conn, handle Handler) {
	defer conn.Close()
	ctx, hungUp := context.WithCancel(ctx)
	defer hungUp()
	// A client that neither writes nor reads must not keep the daemon from ending.
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(5 * time.Second)) })
	decoder, out := gob.NewDecoder(conn), &sender{encoder: gob.NewEncoder(conn)}
	var request Request
	if decoder.Decode(&request) != nil {
		return
	}
	stdin, feed := io.Pipe()
	defer stdin.Close()
	go func() {
		defer hungUp()
		defer feed.Close()
		for {
			var message input
			if decoder.Decode(&message) != nil {
				return
			}
			if message.EOF {
				feed.Close()
			} else {
				_, _ = feed.Write(message.Data) // A command need not read all its input.
			}
		}
	}()
	code := handle(ctx, request, Streams{
		In:  &lazyInput{Reader: stdin, ask: sync.OnceValue(func() error { return out.send(output{WantsInput: true}) })},
		Out: writerFunc(func(data []byte) error { return out.send(output{Stdout: data}) }),
		Err: writerFunc(func(data []byte) error { return out.send(output{Stderr: data}) }),
	})
	_ = out.send(output{Done: true, Code: code}) // This fails only if the client has gone.
}

// lazyInput leaves the client's input alone until a command reads it.
type lazyInput struct {
	io.Reader
	ask func() error
}

func (l *lazyInput) Read(buffer []byte) (int, error) {
	if err := l.ask(); err != nil {
		return 0, err
	}
	return l.Reader.Read(buffer)
}
