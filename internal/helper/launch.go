package helper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"opensearch-charm/internal/node"
)

// launch runs the node once and records how far it got. Pebble repeats it.
//
// Pebble signals the whole process group, so the node gets SIGTERM directly and
// the launcher only has to outlive it.
func launch(ctx context.Context) error {
	stopping, release := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer release()
	image, err := load[node.Image](node.ImageFile)
	if err != nil {
		return err
	}
	staged, err := load[node.Boot](node.StagedFile)
	if err != nil {
		return err
	}
	previous, _ := load[node.Run](node.RunFile)
	run := node.Run{ID: rand.Text(), Boot: staged}
	if err := store(node.RunFile, run); err != nil {
		return err
	}

	output := &tail{}
	out := io.MultiWriter(os.Stdout, output)
	err = arrangePlugins(ctx, image, staged.Inputs, out)
	if err == nil && stopping.Err() == nil {
		err = supervise(ctx, image, out, func() error {
			run.Up = true
			if err := os.Remove(node.FailureFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return store(node.RunFile, run)
		})
	}
	if run.Up || stopping.Err() != nil {
		return err
	}

	var exit *exec.ExitError
	if errors.As(err, &exit) && (!exit.Exited() || exit.ExitCode() > 128) {
		// One kill says nothing about the files. Two in a row may be the
		// kernel's answer to the heap.
		run.Killed = true
		if err := store(node.RunFile, run); err != nil || !previous.Killed {
			return errors.Join(err, exit)
		}
	}
	failure := node.Failure{Run: run.ID, Boot: staged, Reason: explain(output.String(), err)}
	return errors.Join(store(node.FailureFile, failure), err)
}

// supervise runs the node until it exits, and calls up once it serves HTTP.
func supervise(ctx context.Context, image node.Image, out io.Writer, up func() error) error {
	cmd := command(ctx, image, "opensearch")
	cmd.Stdout, cmd.Stderr = out, out
	// A child of the JVM could hold the output open after the JVM has gone.
	cmd.WaitDelay = time.Second
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// If the launcher is killed, Pebble starts another, whose node must not
	// find this one still holding the data folder.
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	exited := make(chan error, 1)
	go func() { exited <- runOnOwnThread(cmd) }()

	dialer := net.Dialer{Timeout: time.Second}
	poll := time.NewTicker(200 * time.Millisecond)
	defer poll.Stop()
	for {
		select {
		case err := <-exited:
			return err
		case <-poll.C:
		}
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(image.Host, strconv.Itoa(node.HTTPPort)))
		if err != nil {
			continue
		}
		_ = conn.Close()
		if err := up(); err != nil {
			fmt.Fprintln(os.Stderr, "cannot record that the node is up:", err)
			poll.Reset(10 * time.Second)
			continue
		}
		return <-exited
	}
}

// runOnOwnThread keeps alive the thread whose end would trigger Pdeathsig.
func runOnOwnThread(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}
