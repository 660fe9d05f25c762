package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/model"
)

const (
	storageClass = "juju-local"
	provisioner  = "juju.local/folder"
	// volumeSize is what a new claim asks for. Nothing enforces it.
	volumeSize = "1Gi"
)

type persistentVolume struct {
	kube.Meta `json:"metadata"`
	Spec      struct {
		Reclaim  string `json:"persistentVolumeReclaimPolicy"`
		ClaimRef *struct{ Name, UID string }
	}
	Status struct{ Phase string }
}

// volumeDir is the folder of a PersistentVolume, whatever the object says of it.
func (c *cluster) volumeDir(volume string) string { return c.machine.path("volumes", volume) }

// volumesWithoutAPI gives a pod the volumes that its claims had, or new ones.
func (c *cluster) volumesWithoutAPI(p model.Pod) map[string]string {
	names := map[string]string{}
	for _, v := range p.Volumes {
		if c.storage[v.ID] == nil {
			var id [16]byte
			_, _ = rand.Read(id[:]) // It cannot fail.
			name := fmt.Sprintf("pvc-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
			c.storage[v.ID] = &storageRecord{app: p.App, name: v.Name, claim: v.Claim, volume: name}
		}
		names[v.Name] = c.storage[v.ID].volume
	}
	return names
}

// publishVolumes gives a new API the volumes that were made without it.
func (c *cluster) publishVolumes(ctx context.Context) error {
	_, err := c.create(ctx, storageClasses, fields{"provisioner": provisioner, "allowVolumeExpansion": true, "metadata": fields{
		"name": storageClass, "annotations": fields{"storageclass.kubernetes.io/is-default-class": "true"},
	}})
	for _, s := range c.storage {
		if s.released {
			err = errors.Join(err, c.provision(ctx, s.volume, s.claim, "deleted", "Retain"))
			continue
		}
		uid, claimErr := c.create(ctx, claims, claimObject(s.claim, s.app, s.name, s.volume))
		err = errors.Join(err, claimErr, c.provision(ctx, s.volume, s.claim, uid, "Delete"))
	}
	return err
}

// claimVolumes creates the claims that a pod lacks. Once all are bound it returns
// the volume of each storage, and until then nil.
func (c *cluster) claimVolumes(ctx context.Context, p model.Pod, seen observed) (map[string]string, error) {
	if bound, err := c.claimImported(ctx, p, seen); !bound {
		return nil, err
	}
	names := map[string]string{}
	for _, v := range p.Volumes {
		claim, exists := seen.claims[v.Claim]
		if !exists {
			if _, err := c.create(ctx, claims, claimObject(v.Claim, p.App, v.Name, "")); err != nil {
				return nil, err
			}
		}
		if claim.Status.Phase == "Bound" {
			names[v.Name] = claim.Spec.VolumeName
			c.storage[v.ID] = &storageRecord{app: p.App, name: v.Name, claim: v.Claim, volume: claim.Spec.VolumeName}
		}
	}
	if len(names) < len(p.Volumes) {
		return nil, nil
	}
	return names, nil
}

// claimImported reports whether the pod's imported volumes are bound. Juju makes
// their claims ahead of the others. Until then any claim may take such a volume.
func (c *cluster) claimImported(ctx context.Context, p model.Pod, seen observed) (bound bool, err error) {
	bound = true
	for _, v := range p.Volumes {
		s := c.storage[v.ID]
		claim, exists := seen.claims[v.Claim]
		if s == nil || s.claim != "" || claim.Status.Phase == "Bound" {
			continue
		}
		bound = false
		if ref := seen.volumes[s.volume].Spec.ClaimRef; ref != nil && ref.Name != v.Claim {
			err = errors.Join(err, fmt.Errorf("%s cannot have volume %s, which claim %s has taken: import a volume only just before attaching it", p.Unit, s.volume, ref.Name))
		} else if !exists {
			_, createErr := c.create(ctx, claims, claimObject(v.Claim, p.App, v.Name, s.volume))
			err = errors.Join(err, createErr)
		}
	}
	return bound, err
}

// syncVolumes is the storage driver. It makes a volume for each claim that finds
// none, grows those whose claims ask for more, deletes those whose reclaim policy says so, and
// with a volume its folder.
func (c *cluster) syncVolumes(ctx context.Context, seen observed) error {
	var errs []error
	for _, claim := range seen.claims {
		name := "pvc-" + claim.UID
		_, made := seen.volumes[name]
		if claim.Annotations["volume.kubernetes.io/storage-provisioner"] == provisioner && claim.Spec.VolumeName == "" && !made {
			errs = append(errs, c.provision(ctx, name, claim.Name, claim.UID, "Delete"))
		}
		if claim.Status.Phase == "Bound" && claim.Spec.Resources.Requests.Storage.Cmp(claim.Status.Capacity.Storage) > 0 {
			errs = append(errs, c.grow(ctx, claim))
		}
	}
	for _, v := range seen.volumes {
		if v.Status.Phase == "Released" && v.Spec.Reclaim == "Delete" && !v.Terminating() {
			errs = append(errs, c.remove(ctx, volumes, v.Name, fields{"preconditions": fields{"resourceVersion": v.Version}}))
		}
	}
	folders, err := os.ReadDir(c.volumeDir(""))
	if !errors.Is(err, fs.ErrNotExist) {
		errs = append(errs, err)
	}
	for _, folder := range folders {
		if _, exists := seen.volumes[folder.Name()]; !exists {
			errs = append(errs, RemoveAll(c.volumeDir(folder.Name())))
		}
	}
	return errors.Join(errs...)
}

// grow gives a volume the size that its claim asks for, while it is in use. As with a real
// driver, the disk comes first, and the file system in a second step.
func (c *cluster) grow(ctx context.Context, claim kube.Claim) error {
	capacity := fields{"capacity": fields{"storage": claim.Spec.Resources.Requests.Storage.String()}}
	if err := c.patch(ctx, c.path(volumes, claim.Spec.VolumeName), fields{"spec": capacity}); err != nil {
		return err
	}
	status := fields{"conditions": []fields{{"type": "FileSystemResizePending", "status": "True"}}}
	if len(claim.Status.Conditions) > 0 {
		status = fields{"conditions": nil, "capacity": capacity["capacity"]}
	}
	return c.patch(ctx, c.path(claims, claim.Name)+"/status", fields{"status": status})
}

func (c *cluster) provision(ctx context.Context, name, claim, claimUID, reclaim string) error {
	_, err := c.create(ctx, volumes, fields{
		"metadata": fields{"name": name, "annotations": fields{"pv.kubernetes.io/provisioned-by": provisioner}},
		"spec": fields{
			"storageClassName": storageClass, "accessModes": []string{"ReadWriteOnce"}, "capacity": fields{"storage": volumeSize},
			"persistentVolumeReclaimPolicy": reclaim, "hostPath": fields{"path": c.volumeDir(name)},
			"claimRef": fields{"namespace": c.model.Name(), "name": claim, "uid": claimUID},
		},
	})
	return err
}

func claimObject(name, app, storage, volume string) fields {
	labels := appLabels(app)
	labels[storageLabel] = storage
	return fields{
		"metadata": fields{"name": name, "labels": labels},
		"spec": fields{
			"storageClassName": storageClass, "accessModes": []string{"ReadWriteOnce"}, "volumeName": volume,
			"resources": fields{"requests": fields{"storage": volumeSize}},
		},
	}
}

// makeVolumeDir makes what a newly formatted disk is: not empty, and writable by
// root alone unless the pod has an fsGroup. An existing folder stays as it is.
func makeVolumeDir(dir string, fsGroup bool) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	err := os.MkdirAll(dir, 0o755)
	if fsGroup {
		err = makeSharedDir(dir)
	}
	return errors.Join(err, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
}

// hasFSGroup reports whether Juju has Kubernetes open a charm's volumes to its users.
func hasFSGroup(charm *model.Charm) bool {
	for _, container := range charm.Containers {
		if container.UID != 0 || container.GID != 0 {
			return true
		}
	}
	return charm.User != ""
}

// makeSharedDir makes a folder that any user of a container can write to, as
// an emptyDir is.
func makeSharedDir(dir string) error {
	return errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o777))
}
