package helper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"opensearch-charm/internal/node"
)

// KilledTwice is the reason of a failure that two kills in a row make. One says
// nothing about the files, but two may be the kernel's answer to the heap.
const KilledTwice = "it was killed twice in a row while it started, perhaps for lack of memory"

// launch runs the node once and records how far it got. Pebble repeats it. The
// end of ctx is Pebble's order to stop.
func (c container) launch(ctx context.Context) error {
	image, err := need[node.Image](c.root + node.ImageFile)
	if errors.Is(err, errUnprepared) {
		// The charm writes that record first, so its hook began in the container
		// before this one, and only the last of the files that it staged are here.
		return errors.Join(err, os.RemoveAll(c.root+node.StagedFile))
	}
	if err != nil {
		return err
	}
	staged, err := need[node.Boot](c.root + node.StagedFile)
	if err != nil {
		return err
	}
	previous, _ := load[node.Run](c.root + node.RunFile)
	run := node.Run{ID: rand.Text(), Boot: staged}
	if err := store(c.root+node.RunFile, run); err != nil {
		return err
	}

	err = c.arrangePlugins(ctx, image, staged.Inputs)
	if err == nil && ctx.Err() == nil {
		err = c.supervise(ctx, image, staged, func() error {
			run.Up = true
			if err := os.RemoveAll(c.root + node.FailureFile); err != nil {
				return err
			}
			return store(c.root+node.RunFile, run)
		})
	}
	// Pebble signals the whole process group, so the node may end before ctx does.
	signal := endingSignal(err)
	if run.Up || ctx.Err() != nil || signal == syscall.SIGTERM {
		return err
	}

	failure := node.Failure{Run: run.ID, Boot: staged, Reason: "it ended by itself before it served"}
	if err != nil {
		failure.Reason = shorten(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if signal != 0 {
		run.Killed = true
		if unsaved := store(c.root+node.RunFile, run); unsaved != nil || !previous.Killed {
			return errors.Join(unsaved, err)
		}
	}
	if signal == syscall.SIGKILL {
		// What it printed is beside the point, and may name an innocent key.
		failure.Reason = KilledTwice
	}
	return errors.Join(store(c.root+node.FailureFile, failure), err)
}

// endingSignal returns the signal that ended a program or its script's child, or zero.
func endingSignal(err error) syscall.Signal {
	var exit *exec.ExitError
	switch {
	case !errors.As(err, &exit):
		return 0
	case !exit.Exited():
		return exit.Sys().(syscall.WaitStatus).Signal()
	}
	return syscall.Signal(max(0, exit.ExitCode()-128))
}

// supervise runs the node until it exits, and calls up once it serves HTTP.
func (c container) supervise(ctx context.Context, image node.Image, boot node.Boot, up func() error) error {
	dump, err := c.prepareLogs(image, boot.HeapMiB)
	if err != nil {
		return err
	}
	// A node takes as long to stop as Pebble lets it.
	cmd := c.command(context.WithoutCancel(ctx), image, "opensearch")
	// The variable wins over the files, and so would over the operator.
	if dump && !slices.ContainsFunc(boot.JVMOptions(), func(line string) bool { return strings.HasSuffix(line, "HeapDumpOnOutOfMemoryError") }) {
		cmd.Env = append(cmd.Env, "OPENSEARCH_JAVA_OPTS=-XX:+HeapDumpOnOutOfMemoryError "+os.Getenv("OPENSEARCH_JAVA_OPTS"))
	}
	output := c.capture(cmd)
	// If the launcher is killed, Pebble starts another, whose node must not
	// find this one still holding the data folder.
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	exited := make(chan error, 1)
	go func() { exited <- runOnOwnThread(ctx, cmd) }()

	dialer := net.Dialer{Timeout: time.Second}
	poll := time.NewTicker(200 * time.Millisecond)
	defer poll.Stop()
	for {
		select {
		case err := <-exited:
			return output.explain(err)
		case <-poll.C:
		}
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(image.Host, strconv.Itoa(c.httpPort)))
		if err != nil {
			continue
		}
		_ = conn.Close()
		if err := up(); err != nil {
			fmt.Fprintln(c.stderr, "cannot record that the node is up:", err)
			poll.Reset(10 * time.Second)
			continue
		}
		return <-exited
	}
}

// capture keeps the end of a command's output, and passes all of it on.
func (c container) capture(cmd *exec.Cmd) *tail {
	output := &tail{}
	cmd.Stdout = io.MultiWriter(c.stdout, output)
	cmd.Stderr = cmd.Stdout
	// A child of the JVM could hold the output open after the JVM has gone.
	cmd.WaitDelay = time.Second
	return output
}

// runOnOwnThread keeps alive the thread whose end would trigger Pdeathsig.
func runOnOwnThread(ctx context.Context, cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return err
	}
	// A node that was forked just after Pebble's signal has not had it.
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	return cmd.Wait()
}
