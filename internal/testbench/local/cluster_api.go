package local

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/local/controlplane"
)

// fields is an object of Kubernetes, or part of one.
type fields = map[string]any

// kind is a kind of object.
type kind struct {
	group, resource string
	global          bool
}

const rbacGroup = "apis/rbac.authorization.k8s.io/v1"

var (
	statefulSets        = kind{group: "apis/apps/v1", resource: "statefulsets"}
	pods                = kind{group: "api/v1", resource: "pods"}
	services            = kind{group: "api/v1", resource: "services"}
	accounts            = kind{group: "api/v1", resource: "serviceaccounts"}
	claims              = kind{group: "api/v1", resource: "persistentvolumeclaims"}
	volumes             = kind{group: "api/v1", resource: "persistentvolumes", global: true}
	nodes               = kind{group: "api/v1", resource: "nodes", global: true}
	storageClasses      = kind{group: "apis/storage.k8s.io/v1", resource: "storageclasses", global: true}
	roles               = kind{group: rbacGroup, resource: "roles"}
	roleBindings        = kind{group: rbacGroup, resource: "rolebindings"}
	clusterRoles        = kind{group: rbacGroup, resource: "clusterroles", global: true}
	clusterRoleBindings = kind{group: rbacGroup, resource: "clusterrolebindings", global: true}
)

// observed is what a pass finds in the API, by name.
type observed struct {
	sets    map[string]kube.StatefulSet
	pods    map[string]kube.Pod
	claims  map[string]kube.Claim
	volumes map[string]persistentVolume
	nodes   map[string]kube.Node
}

func (c *cluster) observe(ctx context.Context) (observed, error) {
	var seen observed
	var errs [5]error
	seen.sets, errs[0] = c.listSets(ctx)
	seen.pods, errs[1] = list(ctx, c, pods, func(p kube.Pod) string { return p.Name })
	seen.claims, errs[2] = list(ctx, c, claims, func(claim kube.Claim) string { return claim.Name })
	seen.volumes, errs[3] = list(ctx, c, volumes, func(v persistentVolume) string { return v.Name })
	seen.nodes, errs[4] = list(ctx, c, nodes, func(n kube.Node) string { return n.Name })
	return seen, cmp.Or(errs[:]...)
}

func (c *cluster) listSets(ctx context.Context) (map[string]kube.StatefulSet, error) {
	return list(ctx, c, statefulSets, func(set kube.StatefulSet) string { return set.Name })
}

func list[T any](ctx context.Context, c *cluster, k kind, name func(T) string) (map[string]T, error) {
	items, err := controlplane.List[T](ctx, c.api, c.path(k, ""))
	byName := map[string]T{}
	for _, item := range items {
		byName[name(item)] = item
	}
	return byName, err
}

func (c *cluster) path(k kind, name string) string {
	switch {
	case !k.global:
		return c.api.Path(k.group, k.resource, name)
	case name == "":
		return "/" + k.group + "/" + k.resource
	}
	return "/" + k.group + "/" + k.resource + "/" + url.PathEscape(name)
}

// create returns the new object's UID.
func (c *cluster) create(ctx context.Context, k kind, object fields) (string, error) {
	var created struct{ Metadata kube.Meta }
	err := c.api.Do(ctx, http.MethodPost, c.path(k, ""), object, &created)
	return created.Metadata.UID, err
}

// apply creates one of an application's objects, or patches the one that exists.
func (c *cluster) apply(ctx context.Context, k kind, app, name string, object fields) error {
	object["metadata"] = fields{"name": name, "labels": appLabels(app)}
	err := c.patch(ctx, c.path(k, name), object)
	if errors.Is(err, kube.ErrNotFound) {
		_, err = c.create(ctx, k, object)
	}
	return err
}

func (c *cluster) patch(ctx context.Context, path string, patch fields) error {
	return c.api.Do(ctx, http.MethodPatch, path, patch, nil)
}

// remove deletes an object if it exists.
func (c *cluster) remove(ctx context.Context, k kind, name string, options fields) error {
	if options == nil {
		options = fields{}
	}
	if err := c.api.Do(ctx, http.MethodDelete, c.path(k, name), options, nil); !errors.Is(err, kube.ErrNotFound) {
		return err
	}
	return nil
}

const (
	nameLabel    = "app.kubernetes.io/name"
	managerLabel = "app.kubernetes.io/managed-by"
	storageLabel = "storage.juju.is/name"
)

func appLabels(app string) fields { return fields{nameLabel: app, managerLabel: "juju"} }
