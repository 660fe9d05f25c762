package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/model"
)

const (
	gracePeriod = 30 * time.Second
	// startRetry is the pause after a container has failed to start.
	startRetry = 5 * time.Second
)

// runner is one pod, from its start until it has gone.
type runner struct {
	machine *Machine
	model   *model.Model
	spec    model.Pod
	dir     string
	lost    chan struct{}
	lose    func()
	gone    chan struct{}

	mu         sync.Mutex
	containers map[string]*pod.Running
	problems   map[string]error
	unready    map[string]bool
}

func newRunner(m *Machine, spec model.Pod) *runner {
	r := &runner{
		machine: m, model: m.Model, spec: spec, dir: m.podDir(spec), lost: make(chan struct{}), gone: make(chan struct{}),
		containers: map[string]*pod.Running{}, problems: map[string]error{}, unready: map[string]bool{},
	}
	r.lose = sync.OnceFunc(func() { close(r.lost) })
	return r
}

func (m *Machine) podDir(p model.Pod) string { return m.path("pods", strconv.Itoa(p.ID)) }

func (m *Machine) containerLog(p model.Pod, name string) string {
	return filepath.Join(m.podDir(p), name+".log")
}

// run takes a pod through its life. Two contexts end it: when serving ends the
// containers get SIGTERM, and when alive ends whatever is left is killed.
func (r *runner) run(ctx context.Context) {
	defer close(r.gone)
	alive, kill := context.WithCancel(ctx)
	defer kill()
	serving, terminate := context.WithCancel(alive)
	defer terminate()
	go r.watchTermination(alive, terminate, kill)

	var containers sync.WaitGroup
	if charm, volumes := r.start(serving); charm != nil {
		for name := range r.spec.Charm.Containers {
			w := &workload{runner: r, name: name, volumes: volumes}
			containers.Go(func() { w.supervise(alive, serving) })
		}
		r.runAgent(alive, charm)
		charm.Kill()
	}
	terminate()
	containers.Wait()
	if ctx.Err() == nil {
		r.machine.report(r.spec.Unit, r.remove(ctx))
	}
}

func (r *runner) watchTermination(alive context.Context, terminate, kill func()) {
	var graceEnds <-chan time.Time
	for {
		changed := r.model.Changed()
		if graceEnds == nil && r.current().Terminating {
			terminate()
			graceEnds = time.After(gracePeriod)
		}
		select {
		case <-changed:
			continue
		case <-graceEnds:
		case <-r.lost:
		case <-alive.Done():
		}
		kill()
		return
	}
}

// current returns what the model now says of this pod.
func (r *runner) current() model.Pod {
	spec, err := r.model.Pod(r.spec.Unit)
	if err != nil || spec.ID != r.spec.ID {
		return model.Pod{Terminating: true, Finished: true}
	}
	return spec
}

// start keeps trying to start the charm container, until the pod is to go.
func (r *runner) start(serving context.Context) (*pod.Running, map[string]string) {
	for {
		charm, volumes, err := r.startCharmContainer(serving)
		if err != nil && serving.Err() != nil {
			return nil, nil
		}
		r.setContainer(CharmContainer, charm, err)
		if err == nil || !pause(serving, startRetry) {
			return charm, volumes
		}
	}
}

func (r *runner) startCharmContainer(ctx context.Context) (*pod.Running, map[string]string, error) {
	if err := r.prepare(); err != nil {
		return nil, nil, fmt.Errorf("cannot prepare the pod: %w", err)
	}
	c := r.newContainer()
	c.UID, c.GID = r.charmUser(), r.charmUser()
	c.Env = append(c.Env, "HOME=/root", "JUJU_K8S_POD_NAME="+r.spec.Hostname)
	c.Mounts = append(c.Mounts,
		pod.Mount{Source: r.agentDir(), Target: model.AgentDir(r.spec.Unit)},
		pod.Mount{Source: filepath.Join(r.dir, "containers"), Target: "/charm/containers"},
		pod.Mount{Source: r.machine.path("tools"), Target: model.ToolsDir(r.spec.Unit), ReadOnly: true},
	)
	volumes, err := r.machine.cluster.admit(ctx, r.spec)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot give the pod its volumes: %w", err)
	}
	for _, v := range r.spec.Volumes {
		c.Mounts = append(c.Mounts, pod.Mount{Source: volumes[v.Name], Target: v.Location})
	}
	running, err := c.Start([]string{"sleep", "infinity"})
	return running, volumes, err
}

// prepare does the work of the pod's init container.
func (r *runner) prepare() error {
	err := errors.Join(
		RemoveAll(r.dir),
		os.CopyFS(filepath.Join(r.agentDir(), "charm"), os.DirFS(r.spec.Charm.Source)),
		os.MkdirAll(filepath.Join(r.dir, "containers"), 0o755),
		os.MkdirAll(r.machine.cluster.accountDir(r.spec.App), 0o755),
		r.machine.hosts.Set(r.spec.FQDN, r.spec.Address),
	)
	for name := range r.spec.Charm.Containers {
		err = errors.Join(err, makeSharedDir(r.pebbleDir(name)))
	}
	if user := r.charmUser(); err == nil && user != 0 {
		err = filepath.WalkDir(r.agentDir(), func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Lchown(path, user, user))
		})
	}
	return err
}

// remove clears up after the containers, and tells the model.
func (r *runner) remove(ctx context.Context) error {
	m := r.machine
	err := errors.Join(m.hosts.Remove(r.spec.FQDN), RemoveAll(r.dir))
	for _, v := range r.spec.Volumes {
		m.mu.Lock()
		doomed := m.doomedClaims[v.Claim]
		m.mu.Unlock()
		switch {
		case r.model.Unit(r.spec.Unit).Life != "dead":
		case doomed:
			err = errors.Join(err, m.cluster.destroyStorage(ctx, v.ID))
		case r.model.Version() == model.Version4:
			err = errors.Join(err, m.cluster.detachStorage(ctx, v.ID))
		}
	}
	return errors.Join(err, m.cluster.podGone(ctx, r.spec))
}

// newContainer describes what all of the pod's containers have in common.
func (r *runner) newContainer() pod.Container {
	m := r.machine
	return pod.Container{
		Tools: m.tools, Scratch: filepath.Join(r.dir, "scratch"), Hostname: r.spec.Hostname, Hosts: m.hosts,
		Env: m.cluster.environ(),
		Mounts: []pod.Mount{
			{Source: m.tools.Pebble, Target: "/charm/bin/pebble", ReadOnly: true},
			{Source: m.cluster.accountDir(r.spec.App), Target: kube.AccountDir, ReadOnly: true},
		},
	}
}

// charmUser is the uid of hooks. Only root can run a container as another user.
func (r *runner) charmUser() int {
	if os.Geteuid() != 0 {
		return 0
	}
	return map[string]int{"non-root": 170, "sudoer": 171}[r.spec.Charm.User]
}

func (r *runner) agentDir() string { return filepath.Join(r.dir, "agent") }

func (r *runner) pebbleDir(name string) string { return filepath.Join(r.dir, "containers", name) }

func (r *runner) setContainer(name string, running *pod.Running, problem error) {
	r.machine.report(r.spec.Unit, problem)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.containers[name], r.problems[name] = running, problem
}

// container returns a container if it runs, or why it last failed to start.
func (r *runner) container(name string) (*pod.Running, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	running := r.containers[name]
	if running != nil {
		select {
		case <-running.Done():
			running = nil
		default:
		}
	}
	return running, r.problems[name]
}

// setReady passes a container's readiness on to the model, when it changes.
func (r *runner) setReady(name string, ready bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unready[name] != ready {
		return
	}
	if ready {
		delete(r.unready, name)
	} else {
		r.unready[name] = true
	}
	r.machine.report(r.spec.Unit, r.model.SetReady(r.spec.Unit, len(r.unready) == 0))
}
