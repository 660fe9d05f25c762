// Package controlplane runs the real etcd, API server and controller manager of
// Kubernetes on a loopback address. It has no scheduler and no kubelet.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/local/pod"
)

const startLimit = 2 * time.Minute

// Options describe a control plane.
type Options struct {
	// Dir is replaced by a private folder with its data, keys and logs.
	Dir     string
	Address netip.AddrPort
	// Namespace is created, and is the default of the client and the kubeconfig.
	Namespace string
	// Controllers names those of kube-controller-manager to run.
	Controllers []string
}

// Plane is a running control plane. It ends with the calling program.
type Plane struct {
	// Admin has every right, and so has the file that Kubeconfig names.
	Admin      *Client
	Kubeconfig string
	// CA is the root of the API server's certificate, as PEM.
	CA []byte

	dir     string
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

// Start returns once the API serves. The controllers follow within seconds.
func Start(ctx context.Context, opts Options) (*Plane, error) {
	p := &Plane{dir: opts.Dir}
	p.life, p.end = context.WithCancelCause(context.Background())
	if err := p.start(ctx, opts); err != nil {
		p.Stop()
		return nil, fmt.Errorf("cannot start the Kubernetes API: %w", err)
	}
	return p, nil
}

// Stop kills the programs, and returns when they have gone.
func (p *Plane) Stop() {
	p.end(nil)
	p.running.Wait()
}

// Err says why the control plane no longer runs, or is nil.
func (p *Plane) Err() error { return context.Cause(p.life) }

func (p *Plane) start(ctx context.Context, opts Options) error {
	if err := p.writeCredentials(opts); err != nil {
		return err
	}
	// These are sockets in the private folder, which etcd wants named like ports.
	const store, peers = "unix://localhost:2379", "unix://localhost:2380"
	err := p.run("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	if err != nil {
		return err
	}
	host := opts.Address.Addr().String()
	err = p.run("kube-apiserver", "--etcd-servers="+store,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+strconv.Itoa(int(opts.Address.Port())),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.152.183.0/24",
		"--tls-cert-file="+serverCert, "--tls-private-key-file="+serverKey, "--token-auth-file="+tokenFile,
		"--authorization-mode=RBAC", "--anonymous-auth=false", "--profiling=false",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+accountKey, "--service-account-signing-key-file="+accountKey,
		// Both cost processor time, and help only a large cluster.
		"--enable-priority-and-fairness=false", "--watch-cache=false")
	if err != nil {
		return err
	}
	if err := p.awaitReady(ctx); err != nil {
		return err
	}
	namespace := map[string]any{"metadata": map[string]any{
		"name": opts.Namespace, "labels": map[string]string{"app.kubernetes.io/managed-by": "juju", "model.juju.is/name": opts.Namespace},
	}}
	if err := p.Admin.Do(ctx, http.MethodPost, "/api/v1/namespaces", namespace, nil); err != nil && !errors.Is(err, kube.ErrConflict) {
		return err
	}
	return p.run("kube-controller-manager", "--kubeconfig="+p.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers="+strings.Join(opts.Controllers, ","), "--pvclaimbinder-sync-period=2s")
}

func (p *Plane) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		err := p.Admin.Do(ctx, http.MethodGet, "/readyz", nil, nil)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-p.life.Done():
			return p.Err()
		case <-ctx.Done():
			return fmt.Errorf("%w; the logs are in %s", err, p.dir)
		}
	}
}

// run starts a program. If it ends, so do the others.
func (p *Plane) run(name string, args ...string) error {
	program, err := pod.FindTool(name, "JUJU_LOCAL_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(p.dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(p.life, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	cmd.Env = []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	p.running.Go(func() {
		// Pdeathsig comes when the thread that started the program ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Any end is a failure, and ProcessState describes it.
			p.end(fmt.Errorf("%s has ended (%s): see %s", name, cmd.ProcessState, log.Name()))
		}
	})
	return <-started
}
