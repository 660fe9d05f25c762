package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/model"
)

// CharmContainer is the container in which hooks run.
const CharmContainer = "charm"

const pollInterval = 20 * time.Millisecond

// Deploy deploys a charm from [Machine.AddCharm].
func (m *Machine) Deploy(ctx context.Context, app string, charm *model.Charm, resources Resources, opts model.DeployOptions) error {
	err := checkImages(charm, nil, resources)
	if err != nil {
		return err
	}
	if opts.Resources, err = m.addResources(charm, resources); err != nil {
		return err
	}
	if err := m.cluster.checkAttachable(opts.AttachStorage); err != nil {
		return err
	}
	if opts.Trust {
		if err := m.cluster.start(); err != nil {
			return err
		}
	}
	// An earlier application of this name must have left Kubernetes first.
	m.cluster.catchUp(ctx)
	return m.Model.Deploy(app, charm, opts)
}

// AddUnits adds units, or one unit with imported storage.
func (m *Machine) AddUnits(app string, units int, attachStorage []string) error {
	if err := m.cluster.checkAttachable(attachStorage); err != nil {
		return err
	}
	return m.Model.AddUnits(app, units, attachStorage)
}

// Refresh changes an application's resources, and its charm unless that is nil.
func (m *Machine) Refresh(ctx context.Context, app string, charm *model.Charm, resources Resources) error {
	old, err := m.Model.Charm(app)
	if err != nil {
		return err
	}
	if err := checkImages(cmp.Or(charm, old), old.Resources, resources); err != nil {
		return err
	}
	added, err := m.addResources(cmp.Or(charm, old), resources)
	if err != nil {
		return err
	}
	m.cluster.readPartitions(ctx)
	return m.Model.Refresh(app, charm, added)
}

// checkImages insists on every image, since there is no store to get one from.
func checkImages(charm *model.Charm, had map[string]model.Resource, given Resources) error {
	for _, name := range slices.Sorted(maps.Keys(charm.Resources)) {
		if charm.Resources[name].IsImage() && !had[name].IsImage() && given.Values[name] == "" {
			return fmt.Errorf("local charm missing OCI images for: %s; add --resource %s=<image>", name, name)
		}
	}
	return nil
}

// RemoveApplication starts an application's removal. Its volumes stay unless
// destroyStorage is true.
func (m *Machine) RemoveApplication(app string, destroyStorage bool) error {
	if destroyStorage {
		m.mu.Lock()
		for _, p := range m.Model.Pods() {
			for _, v := range p.Volumes {
				m.doomedClaims[v.Claim] = m.doomedClaims[v.Claim] || p.App == app
			}
		}
		m.mu.Unlock()
	}
	return m.Model.RemoveApplication(app)
}

// DeletePods deletes the pods of some units together, and returns when they have
// gone. With force they are killed, as when their node is lost.
func (m *Machine) DeletePods(ctx context.Context, units []string, force bool) error {
	runners := make([]*runner, len(units))
	for i, unit := range units {
		var err error
		if runners[i], err = m.awaitRunner(ctx, unit); err != nil {
			return err
		}
	}
	for _, r := range runners {
		if force {
			r.lose()
		} else if err := m.Model.DeletePod(r.spec.Unit); err != nil {
			return err
		}
	}
	for _, r := range runners {
		select {
		case <-r.gone:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// KillWorkload kills a workload container, and returns when it has restarted.
// The name may be empty if the charm has only one.
func (m *Machine) KillWorkload(ctx context.Context, unit, container string) error {
	container, err := m.workloadName(unit, container)
	if err != nil {
		return err
	}
	old, err := m.awaitContainer(ctx, unit, container)
	if err != nil {
		return err
	}
	old.Kill()
	_, err = m.awaitContainer(ctx, unit, container)
	return err
}

// ContainerLog copies what a workload container has printed in its present pod.
func (m *Machine) ContainerLog(out io.Writer, unit, container string) error {
	container, err := m.workloadName(unit, container)
	if err != nil {
		return err
	}
	spec, err := m.Model.Pod(unit)
	if err != nil {
		return err
	}
	file, err := os.Open(m.containerLog(spec, container))
	if err != nil {
		return fmt.Errorf("container %q of %s has not started yet", container, spec.Unit)
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}

// Command prepares a command in one of a unit's containers, once that runs.
func (m *Machine) Command(ctx context.Context, unit, container string, argv []string) (*pod.Cmd, error) {
	if container != CharmContainer {
		if _, err := m.workloadName(unit, container); err != nil {
			return nil, err
		}
	}
	running, err := m.awaitContainer(ctx, unit, container)
	if err != nil {
		return nil, err
	}
	return running.Command(argv, nil, "/"), nil
}

// PodState reports whether all of a unit's containers run, and why if one has
// failed to start.
func (m *Machine) PodState(unit string) (up bool, problem error) {
	r, _ := m.runner(unit) // A unit that has just gone is not up.
	if r == nil {
		return false, nil
	}
	up = true
	for _, name := range append(slices.Collect(maps.Keys(r.spec.Charm.Containers)), CharmContainer) {
		running, err := r.container(name)
		if err != nil {
			return false, err
		}
		up = up && running != nil
	}
	return up, nil
}

func (m *Machine) workloadName(unit, container string) (string, error) {
	spec, err := m.Model.Pod(unit)
	if err != nil {
		return "", err
	}
	names := slices.Sorted(maps.Keys(spec.Charm.Containers))
	switch {
	case len(names) == 0:
		return "", fmt.Errorf("%s has no workload container", spec.Unit)
	case container == "" && len(names) == 1:
		return names[0], nil
	case !slices.Contains(names, container):
		return "", fmt.Errorf("container %q not found: give --container one of %s", container, strings.Join(names, ", "))
	}
	return container, nil
}

func (m *Machine) awaitRunner(ctx context.Context, unit string) (*runner, error) {
	for {
		if r, err := m.runner(unit); r != nil || err != nil {
			return r, err
		}
		if !pause(ctx, pollInterval) {
			return nil, ctx.Err()
		}
	}
}

func (m *Machine) awaitContainer(ctx context.Context, unit, name string) (*pod.Running, error) {
	for {
		r, err := m.awaitRunner(ctx, unit)
		if err != nil {
			return nil, err
		}
		if running, err := r.container(name); running != nil || err != nil {
			return running, err
		}
		if !pause(ctx, pollInterval) {
			return nil, ctx.Err()
		}
	}
}
