package local

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/model"
)

// deployment is what the API has been told of an application.
type deployment struct {
	id      string
	trusted bool
	// uid is the StatefulSet's, and revision and status are those last written.
	uid, revision string
	status        fields
}

// accountDir is mounted in an application's containers. It is empty until the
// API runs.
func (c *cluster) accountDir(app string) string { return c.machine.path("accounts", app) }

func (c *cluster) syncApp(ctx context.Context, set model.StatefulSet, seen observed) error {
	if c.apps[set.Name] == nil {
		if err := c.addApp(ctx, set); err != nil {
			return err
		}
	}
	app := c.apps[set.Name]
	if app.trusted != set.Trusted {
		if err := c.grant(ctx, set.Name, set.Trusted); err != nil {
			return err
		}
	}
	var err error
	switch found := seen.sets[set.Name]; {
	case app.uid == "" || found.UID != app.uid:
		app.status = nil
		app.uid, err = c.create(ctx, statefulSets, c.statefulSetObject(set))
	case found.Spec.Replicas != set.Replicas || app.revision != set.UpdateRevision:
		app.status = nil
		err = c.patch(ctx, c.path(statefulSets, set.Name), fields{"spec": fields{
			"replicas": set.Replicas, "template": podTemplate(set.Name, set.UpdateRevision, set.Charm),
		}})
	}
	if err != nil {
		return err
	}
	app.revision = set.UpdateRevision
	status := statefulSetStatus(set)
	if reflect.DeepEqual(status, app.status) {
		return nil
	}
	if err := c.patch(ctx, c.path(statefulSets, set.Name)+"/status", fields{"status": status}); err != nil {
		return err
	}
	app.status = status
	return nil
}

func (c *cluster) addApp(ctx context.Context, set model.StatefulSet) error {
	app, selector := set.Name, fields{nameLabel: set.Name}
	binding := func(kind, role string) fields {
		return fields{
			"roleRef":  fields{"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
			"subjects": []fields{{"kind": "ServiceAccount", "name": app, "namespace": c.model.Name()}},
		}
	}
	err := errors.Join(
		c.apply(ctx, accounts, app, app, fields{}),
		c.applyRoles(ctx, app, set.Trusted),
		c.apply(ctx, roleBindings, app, app, binding("Role", app)),
		c.apply(ctx, clusterRoleBindings, app, c.globalName(app), binding("ClusterRole", c.globalName(app))),
		c.apply(ctx, services, app, app, fields{"spec": fields{"selector": selector, "ports": []fields{{"name": "placeholder", "port": 65535}}}}),
		c.apply(ctx, services, app, app+"-endpoints", fields{"spec": fields{"selector": selector, "clusterIP": "None", "publishNotReadyAddresses": true}}),
		c.mountToken(ctx, app),
	)
	if err == nil {
		c.apps[app] = &deployment{id: set.ID, trusted: set.Trusted}
	}
	return err
}

func (c *cluster) globalName(app string) string { return c.model.Name() + "-" + app }

func (c *cluster) grant(ctx context.Context, app string, trusted bool) error {
	err := c.applyRoles(ctx, app, trusted)
	if err == nil {
		c.apps[app].trusted = trusted
	}
	return err
}

func (c *cluster) applyRoles(ctx context.Context, app string, trusted bool) error {
	type words = []string
	global := []fields{{"apiGroups": words{""}, "resources": words{"namespaces"}, "verbs": words{"get", "list"}}}
	local := []fields{
		{"apiGroups": words{""}, "resources": words{"namespaces"}, "resourceNames": words{c.model.Name()}, "verbs": words{"get", "list"}},
		{"apiGroups": words{""}, "resources": words{"pods", "services"}, "verbs": words{"get", "list", "patch"}},
		{"apiGroups": words{""}, "resources": words{"pods/exec"}, "verbs": words{"create"}},
	}
	if trusted {
		global = []fields{{"apiGroups": words{"*"}, "resources": words{"*"}, "verbs": words{"*"}}}
		local = global
	}
	return errors.Join(
		c.apply(ctx, roles, app, app, fields{"rules": local}),
		c.apply(ctx, clusterRoles, app, c.globalName(app), fields{"rules": global}),
	)
}

// mountToken fills the account's folder, which a hook may be reading: each file
// appears whole, and the token last.
func (c *cluster) mountToken(ctx context.Context, app string) error {
	const tenYears = 10 * 365 * 24 * 3600
	var answer struct{ Status struct{ Token string } }
	err := c.api.Do(ctx, http.MethodPost, c.path(accounts, app)+"/token", fields{"spec": fields{"expirationSeconds": tenYears}}, &answer)
	if err != nil {
		return err
	}
	dir := c.accountDir(app)
	write := func(name string, data []byte) error {
		next := filepath.Join(dir, "..next")
		return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(next, data, 0o644), os.Rename(next, filepath.Join(dir, name)))
	}
	return errors.Join(write("ca.crt", c.plane.CA), write("namespace", []byte(c.model.Name())), write("token", []byte(answer.Status.Token)))
}

// removeOldApps deletes what Juju deletes with an application. Its claims stay.
func (c *cluster) removeOldApps(ctx context.Context) error {
	for name, app := range c.apps {
		if slices.ContainsFunc(c.synced, func(set model.StatefulSet) bool { return set.Name == name && set.ID == app.id }) {
			continue
		}
		err := errors.Join(
			c.remove(ctx, statefulSets, name, nil), c.remove(ctx, services, name, nil), c.remove(ctx, services, name+"-endpoints", nil),
			c.remove(ctx, roleBindings, name, nil), c.remove(ctx, roles, name, nil),
			c.remove(ctx, clusterRoleBindings, c.globalName(name), nil), c.remove(ctx, clusterRoles, c.globalName(name), nil),
			c.remove(ctx, accounts, name, nil),
		)
		if err != nil {
			return err
		}
		delete(c.apps, name)
	}
	return nil
}

// readPartitions gives the model the partitions that the API has now, for a
// caller that is about to let it re-create a pod.
func (c *cluster) readPartitions(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.api != nil {
		sets, _ := c.listSets(ctx) // A pass reports an API that has gone.
		c.adoptPartitions(sets)
	}
}

func (c *cluster) adoptPartitions(sets map[string]kube.StatefulSet) {
	for _, set := range c.model.StatefulSets() {
		// The application may just have gone.
		switch found := sets[set.Name]; {
		case found.Annotations[idAnnotation] != set.ID:
		case found.Partition() == kube.OnDelete:
			if !set.OnDelete {
				_ = c.model.SetOnDelete(set.Name)
			}
		case found.Partition() != set.Partition || set.OnDelete:
			_ = c.model.SetPartition(set.Name, found.Partition())
		}
	}
}

const idAnnotation = "app.juju.is/uuid"

func (c *cluster) statefulSetObject(set model.StatefulSet) fields {
	templates := []fields{}
	for _, storage := range slices.Sorted(maps.Keys(set.Charm.Storage)) {
		templates = append(templates, claimObject(set.Name+"-"+storage+"-"+set.ID, set.Name, storage, ""))
	}
	return fields{
		"metadata": fields{
			"name": set.Name, "labels": appLabels(set.Name),
			"annotations": fields{idAnnotation: set.ID, "juju.is/version": c.model.Version(), "model.juju.is/id": c.model.UUID()},
		},
		"spec": fields{
			"replicas": set.Replicas, "serviceName": set.Name + "-endpoints", "podManagementPolicy": "Parallel",
			"selector": fields{"matchLabels": fields{nameLabel: set.Name}},
			"template": podTemplate(set.Name, set.UpdateRevision, set.Charm), "volumeClaimTemplates": templates,
		},
	}
}

func statefulSetStatus(set model.StatefulSet) fields {
	count := func(test func(model.Pod) bool) int {
		return len(slices.DeleteFunc(slices.Clone(set.Pods), func(p model.Pod) bool { return p.Terminating || !test(p) }))
	}
	ready := count(func(p model.Pod) bool { return p.Ready })
	return fields{
		"replicas": len(set.Pods), "readyReplicas": ready, "availableReplicas": ready,
		"currentRevision": set.CurrentRevision, "currentReplicas": count(func(p model.Pod) bool { return p.Revision == set.CurrentRevision }),
		"updateRevision": set.UpdateRevision, "updatedReplicas": count(func(p model.Pod) bool { return p.Revision == set.UpdateRevision }),
	}
}
