package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"opensearch-charm/internal/kube"
)

// releaseLimit is how long a forced import waits for a claim to go.
const releaseLimit = time.Minute

// storageRecord is a storage instance that Juju knows of. Like Juju's, it stays
// when its claim or its volume is deleted in Kubernetes.
type storageRecord struct {
	name, volume string
	// app and claim are empty from an import until the storage is attached.
	app, claim string
	// released says that Juju has deleted the claim, whose name a new unit may have.
	released bool
}

// Storage is a storage instance.
type Storage struct {
	// ID is like "data/0", and Volume names the PersistentVolume.
	ID, Volume string
	// Unit is empty if the storage is detached.
	Unit string
}

// Storage lists the model's storage.
func (m *Machine) Storage(ctx context.Context) []Storage {
	c := m.cluster
	c.catchUp(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Storage
	for _, id := range slices.Sorted(maps.Keys(c.storage)) {
		all = append(all, Storage{ID: id, Volume: c.storage[id].volume, Unit: c.holder(id)})
	}
	return all
}

// holder names the unit to which a storage instance is attached, if any.
func (c *cluster) holder(id string) string {
	for _, p := range c.model.Pods() {
		for _, v := range p.Volumes {
			if v.ID == id {
				return p.Unit
			}
		}
	}
	return ""
}

func (c *cluster) findStorage(id string) (storageRecord, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.storage[id] == nil {
		return storageRecord{}, fmt.Errorf(`storage %q not found: "storage" lists what there is`, id)
	}
	if unit := c.holder(id); unit != "" {
		return storageRecord{}, fmt.Errorf("storage %s is attached to %s", id, unit)
	}
	return *c.storage[id], nil
}

// checkAttachable refuses a volume that a new claim could never bind.
func (c *cluster) checkAttachable(ids []string) error {
	for _, id := range ids {
		s, err := c.findStorage(id)
		if err != nil {
			return err
		}
		if s.claim != "" {
			return fmt.Errorf("cannot attach %s, which belongs to claim %s: run remove-storage --no-destroy %s, then import-filesystem --force kubernetes %s %s",
				id, s.claim, id, s.volume, s.name)
		}
	}
	return nil
}

// RemoveStorage forgets detached storage, and with destroy deletes its data.
func (m *Machine) RemoveStorage(ctx context.Context, id string, destroy bool) error {
	c := m.cluster
	if _, err := c.findStorage(id); err != nil {
		return err
	}
	if destroy {
		return c.destroyStorage(ctx, id)
	}
	// From now on only Kubernetes knows of the volume.
	if err := c.start(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.storage, id)
	return nil
}

func (c *cluster) destroyStorage(ctx context.Context, id string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.storage[id]
	var err error
	switch {
	case s == nil:
	case c.api == nil:
		err = RemoveAll(c.volumeDir(s.volume))
	case s.claim == "" || s.released:
		err = c.remove(ctx, volumes, s.volume, nil)
	default:
		err = errors.Join(c.remove(ctx, claims, s.claim, nil), c.remove(ctx, volumes, s.volume, nil))
	}
	if err == nil {
		delete(c.storage, id)
	}
	return err
}

// detachStorage deletes a removed unit's claim and keeps its volume, as Juju 4.0 does.
func (c *cluster) detachStorage(ctx context.Context, id string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.storage[id]
	if s == nil {
		return nil
	}
	s.released = true
	if c.api == nil {
		return nil
	}
	if err := c.retain(ctx, s.volume); err != nil {
		return err
	}
	return c.remove(ctx, claims, s.claim, nil)
}

func (c *cluster) retain(ctx context.Context, volume string) error {
	return c.patch(ctx, c.path(volumes, volume), fields{"spec": fields{"persistentVolumeReclaimPolicy": "Retain"}})
}

// ImportFilesystem makes a PersistentVolume into detached storage, and returns
// its ID. With force it first takes the volume from its claim.
func (m *Machine) ImportFilesystem(ctx context.Context, volume, name string, force bool) (string, error) {
	c := m.cluster
	if err := c.start(); err != nil {
		return "", err
	}
	for _, s := range m.Storage(ctx) {
		if s.Volume == volume {
			return "", fmt.Errorf("volume %q is already storage %s: once that is detached, run remove-storage --no-destroy %s", volume, s.ID, s.ID)
		}
	}
	var found persistentVolume
	if err := c.api.Do(ctx, http.MethodGet, c.path(volumes, volume), nil, &found); err != nil {
		return "", fmt.Errorf("cannot import volume %q: %w", volume, err)
	}
	switch {
	case found.Name != volume:
		return "", fmt.Errorf("cannot import volume %q: give the name of a PersistentVolume", volume)
	case force:
		if err := c.release(ctx, found, name); err != nil {
			return "", fmt.Errorf("cannot import volume %q: %w", volume, err)
		}
	case found.Spec.Reclaim != "Retain":
		return "", fmt.Errorf(`importing volume %q with reclaim policy %q not supported (must be "Retain")`, volume, found.Spec.Reclaim)
	case found.Spec.ClaimRef != nil:
		return "", fmt.Errorf("importing volume %q already bound to a claim not supported", volume)
	}
	id, err := m.Model.NewStorage(name)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.storage[id] = &storageRecord{name: name, volume: volume}
	return id, nil
}

// release makes a volume outlive its claim, and then frees it of that.
func (c *cluster) release(ctx context.Context, v persistentVolume, storage string) error {
	var claim kube.Claim
	if ref := v.Spec.ClaimRef; ref != nil {
		err := c.api.Do(ctx, http.MethodGet, c.path(claims, ref.Name), nil, &claim)
		switch {
		case errors.Is(err, kube.ErrNotFound) || err == nil && claim.UID != ref.UID:
			claim = kube.Claim{}
		case err != nil:
			return err
		case claim.Labels[managerLabel] != "juju" || claim.Labels[storageLabel] != storage:
			return fmt.Errorf("its claim %s is not Juju's for a storage named %q", claim.Name, storage)
		}
	}
	if err := c.retain(ctx, v.Name); err != nil {
		return err
	}
	if claim.Name != "" {
		if err := c.removeClaimNow(ctx, claim.Name); err != nil {
			return err
		}
	}
	return c.patch(ctx, c.path(volumes, v.Name), fields{"spec": fields{"claimRef": nil}})
}

// removeClaimNow waits until the claim has gone, since it would bind again.
func (c *cluster) removeClaimNow(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, releaseLimit)
	defer cancel()
	err := c.remove(ctx, claims, name, nil)
	for err == nil && pause(ctx, pollInterval) {
		err = c.api.Do(ctx, http.MethodGet, c.path(claims, name), nil, nil)
	}
	switch {
	case errors.Is(err, kube.ErrNotFound):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("its claim %s has been deleted, but a pod or a finalizer holds it", name)
	}
	return err
}
