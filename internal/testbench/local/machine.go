// Package local runs a model on one Linux machine. The model decides what must
// happen; this package is the kubelet and the agents' processes that make it so.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/model"
)

// Machine runs the pods of one model.
type Machine struct {
	// Model takes the operator's changes that need no files or processes.
	Model *model.Model

	dir     string
	tools   pod.Tools
	hosts   *pod.Hosts
	cluster *cluster
	network net.Listener
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	pods     map[int]*runner
	services map[string]bool
	// doomedClaims names the volumes that go with their units.
	doomedClaims map[string]bool
}

// Start starts an empty model, which keeps its files in dir.
func Start(ctx context.Context, dir, name string, seed uint64) (*Machine, error) {
	tools, err := pod.FindTools()
	if err != nil {
		return nil, err
	}
	m := &Machine{
		dir: dir, tools: tools,
		pods: map[int]*runner{}, services: map[string]bool{}, doomedClaims: map[string]bool{},
	}
	if err := installHookTools(m.path("tools")); err != nil {
		return nil, fmt.Errorf("cannot install the hook tools: %w", err)
	}
	if m.hosts, err = pod.NewHosts(m.path("hosts")); err != nil {
		return nil, err
	}
	network, claim, err := claimNetwork(ctx)
	if err != nil {
		return nil, err
	}
	m.network = claim
	m.Model = model.New(model.Options{Name: name, Seed: seed, Now: time.Now, Network: network, FetchResource: m.fetchResource})
	m.logf("", "INFO", "started model %q on %s with JUJU_LOCAL_SEED=%d", name, network, seed)
	ctx, m.stop = context.WithCancel(ctx)
	m.cluster = newCluster(ctx, m, network.Addr().Next())
	m.running.Go(func() { m.schedule(ctx) })
	return m, nil
}

// Stop kills every pod, and returns when no process is left.
func (m *Machine) Stop() {
	m.stop()
	m.running.Wait()
	m.cluster.stop()
	m.network.Close()
}

// schedule starts each pod that the model wants. A pod ends by itself.
func (m *Machine) schedule(ctx context.Context) {
	for {
		changed := m.Model.Changed()
		pods := m.Model.Pods()
		m.mu.Lock()
		current := map[int]*runner{}
		for _, spec := range pods {
			r := m.pods[spec.ID]
			if r == nil {
				r = newRunner(m, spec)
				m.running.Go(func() { r.run(ctx) })
			}
			current[spec.ID] = r
		}
		m.pods = current
		m.mu.Unlock()
		m.publishServices(pods)
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// runner finds a unit's present pod, which is nil until it is scheduled.
func (m *Machine) runner(unit string) (*runner, error) {
	spec, err := m.Model.Pod(unit)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pods[spec.ID], nil
}

func (m *Machine) path(parts ...string) string {
	return filepath.Join(append([]string{m.dir}, parts...)...)
}

// newDir makes a folder of a new name under one of the machine's.
func (m *Machine) newDir(parent string) (string, error) {
	if err := os.MkdirAll(m.path(parent), 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(m.path(parent), "")
}

func (m *Machine) logf(unit, level, format string, args ...any) {
	m.Model.Record(model.LogEntry{Unit: unit, Level: level, Module: "juju.local", Message: fmt.Sprintf(format, args...)})
}

// RemoveAll is os.RemoveAll that also gets through read-only folders, which a
// workload may leave on its volume.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o700)
	})
	return errors.Join(err, os.RemoveAll(dir))
}

// pause waits, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// report logs an error of background work, which has no caller to return it to.
func (m *Machine) report(unit string, err error) {
	if err != nil {
		m.logf(unit, "ERROR", "%v", err)
	}
}
