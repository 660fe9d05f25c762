package kube

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Meta is an object's metadata.
type Meta struct {
	Name        string            `json:"name"`
	UID         string            `json:"uid"`
	Version     string            `json:"resourceVersion"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Owners      []Owner           `json:"ownerReferences"`
	Created     time.Time         `json:"creationTimestamp"`
	Deleted     time.Time         `json:"deletionTimestamp"`
}

// Terminating reports whether the object has been deleted, and has yet to go.
func (m Meta) Terminating() bool { return !m.Deleted.IsZero() }

// Owner is an owner reference. The garbage collector deletes an object once all
// of its owners have gone.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// fields is part of an object, for a patch.
type fields = map[string]any

// Path returns the path of a collection in the client's namespace, or with a name
// that of an object. A group is like "api/v1" or "apis/apps/v1".
func (c *Client) Path(group, resource, name string) string {
	path := "/" + group + "/namespaces/" + url.PathEscape(c.config.Namespace) + "/" + resource
	if name != "" {
		path += "/" + url.PathEscape(name)
	}
	return path
}

// List returns the objects of a collection.
func List[T any](ctx context.Context, c *Client, collection string) ([]T, error) {
	var list struct{ Items []T }
	err := c.Do(ctx, http.MethodGet, collection, nil, &list)
	return list.Items, err
}

// ServiceAccount returns a reference to a service account, as an owner.
func (c *Client) ServiceAccount(ctx context.Context, name string) (Owner, error) {
	var account struct{ Metadata Meta }
	err := c.Do(ctx, http.MethodGet, c.Path("api/v1", "serviceaccounts", name), nil, &account)
	return Owner{APIVersion: "v1", Kind: "ServiceAccount", Name: name, UID: account.Metadata.UID}, err
}
