package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/workloads"
)

// deployment compares a deployment of three units with the start of their nodes alone.
func (b *bench) deployment(ctx context.Context) ([]row, error) {
	if err := b.releaseNode(ctx); err != nil {
		return nil, err
	}
	c := &threeNodes{dir: b.dir}
	ours, theirs, err := compare(0, b.deploys,
		func() (time.Duration, error) { return c.byCharm(ctx) }, func() (time.Duration, error) { return c.byHand(ctx) })
	if err != nil {
		return nil, err
	}
	return []row{
		{
			measure: "Deploy 3 units, to active", charm: span(ours), beside: span(theirs) + ": the same nodes from finished files",
			figure: fmt.Sprintf("%.2f times", float64(ours)/float64(theirs)),
		},
		count("Hooks a unit for that", c.hooks, 25),
	}, nil
}

// threeNodes is a cluster that the charm makes, and that is then made again
// from the charm's files on empty volumes.
type threeNodes struct {
	dir    string
	client *http.Client
	nodes  []finishedNode
	// hooks is the most that any unit of any deployment has run.
	hooks int
}

type finishedNode struct {
	image   node.Image
	address string
	// files is a tar archive of the config folder.
	files string
}

func (c *threeNodes) byCharm(ctx context.Context) (took time.Duration, err error) {
	m := model(filepath.Join(c.dir, "three"))
	defer func() { err = errors.Join(err, m.destroy(ctx)) }()
	if err := m.create(ctx); err != nil {
		return 0, err
	}
	began := time.Now()
	addresses, err := m.deploy(ctx, 3)
	if took = time.Since(began); err != nil {
		return 0, err
	}
	c.nodes = make([]finishedNode, len(addresses))
	for i, address := range addresses {
		n := &c.nodes[i]
		record, err := m.inWorkload(ctx, i, "cat "+node.ImageFile)
		if err == nil {
			n.image, err = stored.Decode[node.Image]([]byte(record))
		}
		if err == nil {
			n.files, err = m.inWorkload(ctx, i, "tar -c -C "+n.image.Config+" .")
		}
		hooks, hooksErr := m.hooksRun(ctx, unitName(i))
		if err := errors.Join(err, hooksErr); err != nil {
			return 0, err
		}
		n.address, c.hooks = address, max(c.hooks, hooks)
	}
	c.client, err = m.adminClient(ctx)
	return took, err
}

// byHand times the nodes from their launch in containers that are ready, until
// each is in the cluster and has loaded its users.
func (c *threeNodes) byHand(ctx context.Context) (took time.Duration, err error) {
	dir, err := os.MkdirTemp(c.dir, "by-hand-")
	if err != nil {
		return 0, err
	}
	hosts, err := pod.NewHosts(filepath.Join(dir, "hosts"))
	if err != nil {
		return 0, err
	}
	containers := make([]*pod.Running, len(c.nodes))
	for i, n := range c.nodes {
		if containers[i], err = n.startContainer(dir, hosts); err != nil {
			return 0, err
		}
		defer containers[i].Kill()
		if err := n.unpack(ctx, containers[i], i == 0); err != nil {
			return 0, err
		}
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	return timed(func() error {
		for i, n := range c.nodes {
			go func() { fail(n.run(ctx, containers[i])) }()
		}
		for _, n := range c.nodes {
			const interval = 200 * time.Millisecond
			api := endpoint{c.client, n.address}
			if err := api.await(ctx, interval, `"status":"UP"`, "/_plugins/_security/health"); err != nil {
				return err
			}
			if err := api.await(ctx, interval, `"number_of_nodes":3`, "/_cluster/health"); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n finishedNode) name() string {
	name, _, _ := strings.Cut(n.image.Host, ".")
	return name
}

func (n finishedNode) startContainer(dir string, hosts *pod.Hosts) (*pod.Running, error) {
	tools, toolsErr := pod.FindTools()
	image, imageErr := pod.FindImage(workloads.Image3)
	err := errors.Join(toolsErr, imageErr, hosts.Set(n.image.Host, n.address))
	container := pod.Container{
		Tools: tools, Image: image, Scratch: filepath.Join(dir, "scratch"), Hostname: n.name(), Hosts: hosts,
		UID: n.image.Owner.UID, GID: n.image.Owner.GID,
	}
	for i, target := range []string{node.Volume, node.LogsDir} {
		volume := filepath.Join(dir, fmt.Sprint(n.name(), "-", i))
		err = errors.Join(err, os.Mkdir(volume, 0o700), os.Chmod(volume, 0o777))
		container.Mounts = append(container.Mounts, pod.Mount{Source: volume, Target: target})
	}
	if err != nil {
		return nil, err
	}
	return container.Start([]string{"sleep", "infinity"})
}

func (n finishedNode) unpack(ctx context.Context, container *pod.Running, founder bool) error {
	script := "tar -x"
	if founder {
		// The charm has removed this line, since its cluster had formed.
		script += " && echo 'cluster.initial_cluster_manager_nodes: [" + n.name() + "]' >>opensearch.yml"
	}
	cmd := container.Command([]string{"sh", "-c", script}, []string{"PATH=/usr/bin:/bin"}, n.image.Config)
	cmd.Stdin = strings.NewReader(n.files)
	if out, err := cmd.CombinedOutput(ctx); err != nil {
		return fmt.Errorf("cannot unpack the files of %s: %w: %s", n.name(), err, out)
	}
	return nil
}

// run says why the node has ended.
func (n finishedNode) run(ctx context.Context, container *pod.Running) error {
	env := []string{"PATH=/usr/bin:/bin", "HOME=" + node.Home}
	for name, value := range n.image.Environment() {
		env = append(env, name+"="+value)
	}
	out, err := container.Command([]string{node.Home + "/bin/opensearch"}, env, node.Home).CombinedOutput(ctx)
	return errors.Join(fmt.Errorf("%s ended: %s", n.name(), bytes.TrimSpace(out[max(0, len(out)-2000):])), err)
}
