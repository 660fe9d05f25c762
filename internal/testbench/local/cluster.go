package local

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strconv"
	"sync"
	"time"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/local/controlplane"
	"opensearch-charm/internal/testbench/model"
)

const (
	apiPort = 6443
	// syncRetry is the pause after a pass has failed.
	syncRetry = time.Second
)

// cluster is the model's Kubernetes. Until something needs the API it is only a
// list of volumes.
//
// The API server, its access control, the garbage collector and the controllers of
// volumes and disruptions are the real ones. The model already decides what the StatefulSet
// controller would, so sync writes those decisions into the API. It is also Juju's
// provisioner, the scheduler, the kubelet's status reports and a storage driver, and it
// carries back what others may change: a partition, and the deletion of a pod or a claim.
type cluster struct {
	machine *Machine
	model   *model.Model
	address netip.AddrPort
	// life ends with the machine.
	life     context.Context
	starting sync.Mutex
	running  sync.WaitGroup

	mu    sync.Mutex
	plane *controlplane.Plane
	api   *controlplane.Client
	// synced is what the last pass wrote, and complaint is why it failed.
	synced    []model.StatefulSet
	complaint string
	apps      map[string]*deployment
	pods      map[int]*podRecord
	storage   map[string]*storageRecord
}

func newCluster(life context.Context, m *Machine, controller netip.Addr) *cluster {
	return &cluster{
		machine: m, model: m.Model, address: netip.AddrPortFrom(controller, apiPort), life: life,
		apps: map[string]*deployment{}, pods: map[int]*podRecord{}, storage: map[string]*storageRecord{},
	}
}

// Kubeconfig starts the Kubernetes API, and returns the path of its admin's file.
func (m *Machine) Kubeconfig() (string, error) {
	if err := m.cluster.start(); err != nil {
		return "", err
	}
	return m.cluster.plane.Kubeconfig, nil
}

// Trust gives or takes away an application's access to the cluster. Its rights
// change before its units hear of it.
func (m *Machine) Trust(ctx context.Context, app string, trusted bool) error {
	c := m.cluster
	if _, err := m.Model.Charm(app); err != nil {
		return err
	}
	if trusted {
		if err := c.start(); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.apps[app] != nil {
		if err := c.grant(ctx, app, trusted); err != nil {
			return err
		}
	}
	return m.Model.Trust(app, trusted)
}

// environ holds the variables that every container and hook gets.
func (c *cluster) environ() []string {
	port := strconv.Itoa(apiPort)
	return []string{
		"KUBERNETES_SERVICE_HOST=" + c.address.Addr().String(), "KUBERNETES_SERVICE_PORT=" + port, "KUBERNETES_SERVICE_PORT_HTTPS=" + port,
	}
}

// start starts the API unless it runs, and puts in it what the model has so far.
func (c *cluster) start() error {
	c.starting.Lock()
	defer c.starting.Unlock()
	if c.plane != nil {
		return c.plane.Err()
	}
	plane, err := controlplane.Start(c.life, controlplane.Options{
		Dir: c.machine.path("kubernetes"), Address: c.address, Namespace: c.model.Name(),
		Controllers: []string{"garbagecollector", "persistentvolume-binder", "pvc-protection", "pv-protection", "disruption"},
	})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.api = plane.Admin
	if err := errors.Join(c.publishNodes(c.life), c.publishVolumes(c.life)); err != nil {
		c.api = nil
		plane.Stop()
		return fmt.Errorf("cannot put the model's Nodes and volumes into Kubernetes: %w", err)
	}
	c.plane = plane
	c.machine.logf("", "INFO", "started the Kubernetes API on %s", c.address)
	c.trySync(c.life)
	c.running.Go(c.follow)
	return nil
}

func (c *cluster) stop() {
	c.starting.Lock()
	defer c.starting.Unlock()
	c.running.Wait()
	if c.plane != nil {
		c.plane.Stop()
	}
}

// follow makes a pass whenever the model or the API changes.
func (c *cluster) follow() {
	ctx, event := c.life, make(chan struct{}, 1)
	signal := func() {
		select {
		case event <- struct{}{}:
		default:
		}
	}
	for _, collection := range []string{c.path(statefulSets, ""), c.path(pods, ""), c.path(claims, ""), c.path(volumes, ""), c.path(nodes, "")} {
		c.running.Go(func() {
			for again := true; again; again = pause(ctx, syncRetry) {
				_ = c.api.Watch(ctx, collection, signal) // A pass reports an API that has gone.
				signal()
			}
		})
	}
	for {
		changed := c.model.Changed()
		var retry <-chan time.Time
		if !c.catchUp(ctx) {
			retry = time.After(syncRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		case <-event:
			c.mu.Lock()
			c.trySync(ctx)
			c.mu.Unlock()
		}
	}
}

// catchUp makes a pass if the API is behind the model, and reports whether it is
// now up to date.
func (c *cluster) catchUp(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.api != nil && (c.complaint != "" || !reflect.DeepEqual(c.synced, c.model.StatefulSets())) {
		c.trySync(ctx)
	}
	return c.complaint == ""
}

// trySync makes a pass, and logs a failure unless the last pass had the same.
func (c *cluster) trySync(ctx context.Context) {
	err := c.sync(ctx)
	if err == nil {
		c.complaint = ""
		return
	}
	if ended := c.plane.Err(); ended != nil {
		err = ended
	}
	if err.Error() != c.complaint && ctx.Err() == nil && !errors.Is(err, kube.ErrConflict) {
		c.machine.logf("", "WARNING", "cannot update Kubernetes: %v", err)
	}
	c.complaint = err.Error()
}

// sync makes one pass. Like all that it calls, it needs the lock.
func (c *cluster) sync(ctx context.Context) error {
	seen, err := c.observe(ctx)
	if err != nil {
		return err
	}
	c.adoptPartitions(seen.sets)
	c.synced = c.model.StatefulSets()
	errs := []error{c.removeOldApps(ctx), c.removeOldPods(ctx, seen)}
	for _, set := range c.synced {
		if err := c.syncApp(ctx, set, seen); err != nil {
			errs = append(errs, err)
			continue
		}
		for _, p := range set.Pods {
			errs = append(errs, c.syncPod(ctx, p, seen))
		}
	}
	return errors.Join(append(errs, c.syncVolumes(ctx, seen))...)
}
