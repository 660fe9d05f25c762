// Package cloudserver runs emulators of Azure Storage and Google Cloud Storage on loopback, for tests.
package cloudserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os/exec"
	"syscall"
	"time"

	"opensearch-charm/internal/testbench/local/pod"
)

// Bucket is the one bucket or container of an emulator.
const Bucket = "snaps"

const startTimeout = 3 * time.Minute

// client uses no proxy.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

// process is an emulator. It ends with the program that started it, at the latest.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

type command struct {
	tool, override string
	address, dir   string
	args, env      []string
}

// start returns once prepare succeeds. The emulator has no variable but those given.
func (c command) start(ctx context.Context, prepare func(context.Context) error) (*process, error) {
	if addr, err := netip.ParseAddr(c.address); err != nil || !addr.Is4() || !addr.IsLoopback() {
		return nil, fmt.Errorf("cannot start %s: the address must be in 127.0.0.0/8", c.tool)
	}
	path, err := pod.FindTool(c.tool, c.override)
	if err != nil {
		return nil, err
	}
	var log bytes.Buffer
	p := &process{cmd: exec.Command(path, c.args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = c.dir, append([]string{"HOME=" + c.dir}, c.env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = &log, &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // Its log says why it ended.
	}()
	if err := p.await(ctx, prepare); err != nil {
		p.stop()
		return nil, fmt.Errorf("cannot start %s on %s: %w\n%s", c.tool, c.address, err, &log)
	}
	return p, nil
}

func (p *process) await(ctx context.Context, prepare func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := prepare(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return errors.New("it exited")
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // It may have ended.
	<-p.done
}

func send(request *http.Request) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}
