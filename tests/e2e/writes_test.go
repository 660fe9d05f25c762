//go:build integration

package e2e_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	commands["writes"] = func(ts *testscript.TestScript, args []string, stdout io.Writer) error {
		s := sessionOf(ts)
		switch {
		case len(args) == 3 && args[0] == "start":
			who, err := s.login(args[1], true)
			if err != nil {
				return err
			}
			ctx, stop := context.WithCancel(context.Background())
			s.writer = &writer{session: s, who: who, app: args[1], index: args[2]}
			var running sync.WaitGroup
			running.Go(func() { s.writer.run(ctx) })
			ts.Defer(func() { stop(); running.Wait() })
			return nil
		case len(args) == 1 && args[0] == "check" && s.writer != nil:
			return s.writer.check(stdout)
		}
		ts.Fatalf("usage: writes start APP INDEX, then writes check")
		return nil
	}
}

// writer is a client that keeps writing, and remembers what it was promised.
type writer struct {
	session    *session
	who        login
	app, index string

	mu           sync.Mutex
	acknowledged []string
	checked      int
	fewest       int
}

func (w *writer) run(ctx context.Context) {
	var (
		addresses []string
		looked    time.Time
	)
	for n := 0; ctx.Err() == nil; n++ {
		time.Sleep(150 * time.Millisecond)
		if time.Since(looked) > 3*time.Second {
			byUnit, _ := w.session.addresses(w.app)
			addresses, looked = slices.Compact(slices.Sorted(maps.Values(byUnit))), time.Now()
		}
		if len(addresses) > 0 {
			w.write(ctx, addresses[n%len(addresses)], strconv.Itoa(n))
		}
	}
}

func (w *writer) write(ctx context.Context, address, id string) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if _, _, err := w.who.call(ctx, address, http.MethodPut, w.index+"/_doc/"+id+"?timeout=2s", `{"n":`+id+`}`); err != nil {
		// Like any client that is not related, it has to fetch a new CA.
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			if who, err := w.session.login(w.app, true); err == nil {
				w.who = who
			}
		}
		return
	}
	var health struct {
		Nodes int `json:"number_of_nodes"`
	}
	_, answer, err := w.who.call(ctx, address, http.MethodGet, "_cluster/health", "")
	seen := err == nil && json.Unmarshal(answer, &health) == nil
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged = append(w.acknowledged, id)
	if seen && (w.fewest == 0 || health.Nodes < w.fewest) {
		w.fewest = health.Nodes
	}
}

func (w *writer) snapshot() ([]string, int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.acknowledged), w.fewest
}

func (w *writer) check(stdout io.Writer) error {
	// Writes must be going through now, not only have done so before an outage.
	before, _ := w.snapshot()
	ids, fewest := w.snapshot()
	for deadline := time.Now().Add(time.Minute); len(ids) < len(before)+3; ids, fewest = w.snapshot() {
		if time.Now().After(deadline) {
			return errors.New("no write is acknowledged")
		}
		time.Sleep(200 * time.Millisecond)
	}
	request, err := json.Marshal(map[string][]string{"ids": ids})
	if err != nil {
		return err
	}
	answer, err := w.session.call("", w.app+"/0", http.MethodPost, w.index+"/_mget?_source=false", string(request))
	if err != nil {
		return err
	}
	var result struct {
		Docs []struct {
			ID    string `json:"_id"`
			Found bool
			Error json.RawMessage
		}
	}
	if err := json.Unmarshal(answer, &result); err != nil || len(result.Docs) != len(ids) {
		return errors.Join(fmt.Errorf("asked for %d documents, and got %d", len(ids), len(result.Docs)), err)
	}
	for _, doc := range result.Docs {
		if !doc.Found {
			return fmt.Errorf("acknowledged document %s is lost %s", doc.ID, doc.Error)
		}
	}
	fmt.Fprintf(stdout, "acknowledged %d, %d of them new, none lost\nfewest nodes %d\n", len(ids), len(ids)-w.checked, fewest)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checked, w.fewest = len(ids), 0
	return nil
}
