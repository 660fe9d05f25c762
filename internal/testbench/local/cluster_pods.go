package local

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/model"
)

// podRecord is what the API has been told of a pod.
type podRecord struct {
	name, uid string
	// host is the address of its Node, once it has one.
	host netip.Addr
	// volumes names the PersistentVolume of each storage, once all are bound.
	volumes map[string]string
	status  string
}

// admit waits until a pod may start, and returns the folder of each storage.
func (c *cluster) admit(ctx context.Context, p model.Pod) (map[string]string, error) {
	for {
		names, err := c.boundVolumes(p)
		if err != nil {
			return nil, err
		}
		if names != nil {
			dirs := map[string]string{}
			for storage, volume := range names {
				dirs[storage] = c.volumeDir(volume)
				err = errors.Join(err, makeVolumeDir(dirs[storage], hasFSGroup(p.Charm)))
			}
			return dirs, err
		}
		if !pause(ctx, pollInterval) {
			return nil, ctx.Err()
		}
	}
}

func (c *cluster) boundVolumes(p model.Pod) (map[string]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.api == nil:
		return c.volumesWithoutAPI(p), nil
	case c.pods[p.ID] == nil:
		return nil, c.plane.Err()
	}
	return c.pods[p.ID].volumes, c.plane.Err()
}

// podGone tells the model, with the newest partition to make the next pod by.
func (c *cluster) podGone(ctx context.Context, p model.Pod) error {
	c.readPartitions(ctx)
	// A pass must not take the next pod for the one that it has just read.
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.model.PodGone(p.Unit)
	if c.api != nil {
		c.trySync(ctx)
	}
	return err
}

// removeOldPods does what the kubelet does once a pod's containers have ended.
func (c *cluster) removeOldPods(ctx context.Context, seen observed) error {
	live := map[int]bool{}
	for _, set := range c.synced {
		for _, p := range set.Pods {
			live[p.ID] = true
		}
	}
	for id, record := range c.pods {
		if live[id] {
			continue
		}
		if seen.pods[record.name].UID == record.uid {
			if err := c.remove(ctx, pods, record.name, fields{"gracePeriodSeconds": 0}); err != nil {
				return err
			}
		}
		delete(c.pods, id)
	}
	return nil
}

func (c *cluster) syncPod(ctx context.Context, p model.Pod, seen observed) error {
	record, found := c.pods[p.ID], seen.pods[p.Hostname]
	switch {
	case record == nil:
		return c.addPod(ctx, p, seen)
	case found.UID != record.uid:
		// It was deleted with no grace period.
		if r, _ := c.machine.runner(p.Unit); r != nil {
			r.lose()
		}
		return nil
	case found.Terminating() && !p.Terminating:
		return c.model.DeletePod(p.Unit)
	case p.Terminating && !found.Terminating():
		return c.remove(ctx, pods, p.Hostname, nil)
	case !record.host.IsValid():
		return c.bindPod(ctx, p, record, seen)
	case record.volumes == nil:
		var err error
		if record.volumes, err = c.claimVolumes(ctx, p, seen); record.volumes == nil {
			return err
		}
	}
	ready := map[bool]string{true: "True", false: "False"}[p.Ready]
	if record.status == ready {
		return nil
	}
	err := c.patch(ctx, c.path(pods, p.Hostname)+"/status", fields{"status": fields{
		"phase": "Running", "podIP": p.Address, "hostIP": record.host.String(),
		"conditions": []fields{{"type": "Ready", "status": ready, "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}},
	}})
	if err == nil {
		record.status = ready
	}
	return err
}

func (c *cluster) addPod(ctx context.Context, p model.Pod, seen observed) error {
	// The pod would keep a deleted claim from going, and could not mount it.
	if slices.ContainsFunc(p.Volumes, func(v model.Volume) bool { return seen.claims[v.Claim].Terminating() }) {
		return nil
	}
	if _, err := c.claimVolumes(ctx, p, seen); err != nil {
		return err
	}
	mounts := []fields{}
	for _, v := range p.Volumes {
		mounts = append(mounts, fields{"name": v.Name, "persistentVolumeClaim": fields{"claimName": v.Claim}})
	}
	spec := podSpec(p.App, p.Charm)
	maps.Copy(spec, fields{"hostname": p.Hostname, "subdomain": p.App + "-endpoints", "volumes": mounts})
	uid, err := c.create(ctx, pods, fields{"spec": spec, "metadata": fields{
		"name":            p.Hostname,
		"labels":          fields{nameLabel: p.App, kube.RevisionLabel: p.Revision, "statefulset.kubernetes.io/pod-name": p.Hostname},
		"annotations":     fields{"unit.juju.is/id": p.Unit},
		"ownerReferences": []fields{{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": p.App, "uid": c.apps[p.App].uid, "controller": true}},
	}})
	if err == nil {
		c.pods[p.ID] = &podRecord{name: p.Hostname, uid: uid}
	}
	return err
}

func podTemplate(app, revision string, charm *model.Charm) fields {
	return fields{
		"metadata": fields{"labels": fields{nameLabel: app}, "annotations": fields{"charm.juju.is/modified-version": revision}},
		"spec":     podSpec(app, charm),
	}
}

// podSpec names the containers. Their images are folders, which no name fits.
func podSpec(app string, charm *model.Charm) fields {
	containers := []fields{{"name": CharmContainer, "image": "juju-local/charm"}}
	for _, name := range slices.Sorted(maps.Keys(charm.Containers)) {
		containers = append(containers, fields{"name": name, "image": "juju-local/" + charm.Containers[name].Resource})
	}
	return fields{"serviceAccountName": app, "containers": containers}
}
