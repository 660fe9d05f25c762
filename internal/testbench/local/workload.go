package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/local/socket"
)

const (
	pebbleSocket = "pebble.socket"

	startupLimit    = 30 * time.Second
	probeTimeout    = 3 * time.Second
	readinessPeriod = time.Second
	livenessPeriod  = 5 * time.Second
	livenessTries   = 3
)

// workload is one workload container of a pod, through all its restarts.
type workload struct {
	*runner
	name    string
	volumes map[string]string
	sockets socket.Dir
}

// supervise keeps the container running while the pod serves, as the kubelet does.
func (w *workload) supervise(alive, serving context.Context) {
	var err error
	if w.sockets, err = socket.OpenDir(w.pebbleDir(w.name)); err != nil {
		w.setContainer(w.name, nil, err)
		return
	}
	defer w.sockets.Close()
	var notices sync.WaitGroup
	defer notices.Wait()
	watchNotices := sync.OnceFunc(func() { notices.Go(func() { w.watchNotices(serving) }) })

	for serving.Err() == nil {
		w.setReady(w.name, false)
		running, err := w.boot(serving)
		if err != nil {
			if serving.Err() == nil {
				w.setContainer(w.name, nil, fmt.Errorf("cannot start container %q: %w", w.name, err))
				pause(serving, startRetry)
			}
			continue
		}
		w.machine.report(w.spec.Unit, w.model.PebbleReady(w.spec.Unit, w.name))
		w.setContainer(w.name, running, nil)
		watchNotices()

		cancelKill := context.AfterFunc(alive, running.Kill)
		if reason := w.probe(serving, running); serving.Err() == nil {
			w.machine.logf(w.spec.Unit, "WARNING", "restarting container %q: %s", w.name, reason)
		}
		running.Stop(gracePeriod)
		cancelKill()
	}
}

// boot starts the container, and waits until its Pebble answers.
func (w *workload) boot(ctx context.Context) (*pod.Running, error) {
	logFile := w.machine.containerLog(w.spec, w.name)
	output, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	c, argv, err := w.describe()
	if err != nil {
		return nil, err
	}
	c.Output = output
	running, err := c.Start(argv)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startupLimit)
	defer cancel()
	for !w.healthy(ctx, "alive") {
		select {
		case <-time.After(pollInterval):
			continue
		case <-running.Done():
		case <-ctx.Done():
		}
		running.Kill()
		return nil, errors.New("its Pebble did not come up; container-log shows why")
	}
	return running, nil
}

func (w *workload) describe() (pod.Container, []string, error) {
	declared := w.spec.Charm.Containers[w.name]
	c := w.newContainer()
	c.Image, c.MemoryLimit, c.UID, c.GID = w.spec.Resources[declared.Resource], w.spec.Memory, declared.UID, declared.GID
	c.Env = append(c.Env,
		"JUJU_CONTAINER_NAME="+w.name,
		"PEBBLE=/charm/container",
		"PEBBLE_COPY_ONCE=/var/lib/pebble/default",
		"PEBBLE_SOCKET=/charm/container/"+pebbleSocket,
	)
	c.Mounts = append(c.Mounts, pod.Mount{Source: w.pebbleDir(w.name), Target: "/charm/container"})
	for _, mount := range declared.Mounts {
		c.Mounts = append(c.Mounts, pod.Mount{Source: w.volumes[mount.Storage], Target: mount.Location})
	}
	argv := []string{"/charm/bin/pebble", "run", "--create-dirs", "--hold", "--verbose"}
	if w.charmUser() == 0 {
		return c, argv, nil
	}
	// Pebble trusts only root and its own user unless it is told of others.
	const target = "/charm/etc/pebble/identities.yaml"
	source := filepath.Join(w.dir, w.name+".identities")
	c.Mounts = append(c.Mounts, pod.Mount{Source: source, Target: target, ReadOnly: true})
	identity := fmt.Appendf(nil, "identities: {charm: {access: admin, local: {user-id: %d}}}\n", w.charmUser())
	return c, append(argv, "--identities", target), os.WriteFile(source, identity, 0o644)
}

// probe runs the container's probes until it must stop, and says why.
func (w *workload) probe(ctx context.Context, running *pod.Running) string {
	liveness := time.NewTicker(livenessPeriod)
	defer liveness.Stop()
	for failures := 0; failures < livenessTries; {
		w.setReady(w.name, w.healthy(ctx, "ready"))
		select {
		case <-ctx.Done():
			return "its pod is going"
		case <-running.Done():
			return "it has ended"
		case <-time.After(readinessPeriod):
		case <-liveness.C:
			if failures++; w.healthy(ctx, "alive") {
				failures = 0
			}
		}
	}
	return "its liveness probe fails"
}

func (w *workload) healthy(ctx context.Context, level string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/v1/health?level="+level, http.NoBody)
	if err != nil {
		return false
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return w.sockets.Dial(ctx, pebbleSocket) },
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
