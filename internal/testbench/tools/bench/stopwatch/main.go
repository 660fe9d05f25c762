// Command stopwatch takes the place of a charm's dispatch. It runs the real one,
// which has been renamed dispatch.real, and appends a line of JSON to hooks.log.
//
// It is a program of its own because Linux counts a parent's memory in the peak
// of a child that it spawns, so the parent has to be the smaller of the two.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"syscall"
	"time"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "stopwatch:", err)
		os.Exit(1)
	}
}

func run() error {
	cmd := exec.Command("./dispatch.real")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	var calls relay
	// The relay slows the hook, so a run that counts is not one to time.
	if os.Getenv("COUNT_TOOLS") != "" {
		socket, err := calls.listen(os.Getenv(socketVariable))
		if err != nil {
			return err
		}
		cmd.Env = append(os.Environ(), socketVariable+"="+socket)
	}
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	took := time.Since(began)

	log, err := os.OpenFile("hooks.log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(log).Encode(struct {
		Name  string
		Began time.Time
		Took  time.Duration
		Peak  int64
		Tools []string
	}{path.Base(os.Getenv("JUJU_DISPATCH_PATH")), began, took, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10, calls.seen()})
	return errors.Join(err, log.Close())
}
