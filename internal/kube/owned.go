package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Kind is a kind of object, in version v1 of its group. The core group is "".
type Kind struct{ Group, Name, Resource string }

// ServiceKind is that of a Service.
var ServiceKind = Kind{Name: "Service", Resource: "services"}

// Object is an object that the charm keeps for its application.
type Object struct {
	Meta   `json:"metadata"`
	Spec   json.RawMessage
	Status json.RawMessage
}

// ErrForeign says that the name is taken by an object that the charm did not make.
var ErrForeign = errors.New("belongs to somebody else")

// fieldManager is the name under which Kubernetes notes which fields are the charm's.
const fieldManager = "opensearch-charm"

// Apply creates or changes an object from its name, annotations and spec, and returns
// it as it then is. Kubernetes removes the fields that were applied before and are now
// left out, keeps those that others have set, and writes nothing if nothing differs.
//
// Juju deletes only what it made. So the object's owner is the application's Service,
// with which it goes even when no hook runs.
func (c *Client) Apply(ctx context.Context, app string, kind Kind, object Object) (Object, error) {
	if _, err := c.owned(ctx, app, kind, object.Name); err != nil && !errors.Is(err, ErrNotFound) {
		return Object{}, err
	}
	owner, err := as[Object](c.resource("", ServiceKind.Resource).Get(ctx, app, metav1.GetOptions{}))
	if err != nil {
		return Object{}, err
	}
	metadata := fields{
		"name": object.Name, "labels": fields{nameLabel: app},
		"ownerReferences": []Owner{{APIVersion: "v1", Kind: ServiceKind.Name, Name: app, UID: owner.UID}},
	}
	if len(object.Annotations) > 0 {
		metadata["annotations"] = object.Annotations
	}
	data, err := json.Marshal(fields{
		"apiVersion": schema.GroupVersion{Group: kind.Group, Version: "v1"}.String(), "kind": kind.Name, "metadata": metadata, "spec": object.Spec,
	})
	if err != nil {
		return Object{}, err
	}
	options := metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)}
	return as[Object](c.resource(kind.Group, kind.Resource).Patch(ctx, object.Name, types.ApplyPatchType, data, options))
}

// Remove deletes an object that Apply has made. It is no error if there is none.
func (c *Client) Remove(ctx context.Context, app string, kind Kind, name string) error {
	object, err := c.owned(ctx, app, kind, name)
	if err == nil && !object.Terminating() {
		err = Refusal(c.resource(kind.Group, kind.Resource).Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(object.UID)))
	}
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrForeign) {
		return nil
	}
	return err
}

func (c *Client) owned(ctx context.Context, app string, kind Kind, name string) (Object, error) {
	object, err := as[Object](c.resource(kind.Group, kind.Resource).Get(ctx, name, metav1.GetOptions{}))
	if err == nil && !slices.ContainsFunc(object.Owners, func(o Owner) bool { return o.Kind == ServiceKind.Name && o.Name == app }) {
		err = fmt.Errorf("%s %s %w", kind.Name, name, ErrForeign)
	}
	return object, err
}
