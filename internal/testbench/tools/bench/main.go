// Command bench measures the charm beside what it is compared with, and prints
// the table of docs/reference/performance.md. Run it with "make bench".
//
// A missed target shows in the table. Only a failure to measure is an error.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is one run.
type bench struct {
	dir string
	// deploys is the number of times that three nodes are started each way.
	deploys int
	// shared is the model with one node. It is nil until a measure needs it.
	shared *singleNode
}

type measure struct {
	name string
	run  func(*bench, context.Context) ([]row, error)
}

// Those that share a node come first, so that it can go before the others begin.
var measures = []measure{
	{"idle", (*bench).idleHook},
	{"import", (*bench).kernelImport},
	{"setting", (*bench).dynamicSetting},
	{"secret", (*bench).secretRotation},
	{"objects", (*bench).objects},
	{"deploy", (*bench).deployment},
	{"waits", (*bench).waits},
	{"scale", (*bench).scale},
	{"object-calls", (*bench).objectCalls},
}

func main() {
	deploys := flag.Int("deploys", 3, "how often to start three nodes each way")
	flag.Parse()
	if err := run(flag.Args(), *deploys); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// choose returns the named measures in their own order, or all for no names.
func choose(names []string) ([]measure, error) {
	var known []string
	for _, m := range measures {
		known = append(known, m.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("cannot measure %q: choose among %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(measures), func(m measure) bool { return len(names) > 0 && !slices.Contains(names, m.name) }), nil
}

func run(names []string, deploys int) (err error) {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if deploys < 1 {
		return fmt.Errorf("cannot take the median of %d deployments: ask for at least one", deploys)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{deploys: deploys}
	if b.dir, err = os.MkdirTemp("", "opensearch-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.releaseNode(ctx), os.RemoveAll(b.dir)) }()

	about, began := machine(), time.Now()
	var rows []row
	for _, m := range chosen {
		fmt.Fprintf(os.Stderr, "%4.0f s  measuring %s\n", time.Since(began).Seconds(), m.name)
		limited, cancel := context.WithTimeout(ctx, time.Duration(deploys)*10*time.Minute)
		measured, failure := m.run(b, limited)
		cancel()
		if rows = append(rows, measured...); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot measure %s: %w", m.name, failure))
		}
		if ctx.Err() != nil {
			break
		}
	}
	fmt.Printf("\n%s\n%s The run took %.0f s.\n", table(rows), about, time.Since(began).Seconds())
	return err
}
