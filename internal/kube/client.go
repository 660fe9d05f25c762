// Package kube makes the charm's few calls to Kubernetes. It uses the dynamic client
// of client-go, since the typed ones would cost every hook the start-up of all API groups.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// AccountDir is where a container finds its service account's credentials.
const AccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// Client calls the API about one namespace. Each call has a time limit.
type Client struct {
	dynamic   dynamic.Interface
	namespace string
}

// InCluster returns a client with the rights of this pod's service account. If
// the pod has no token, the error is [ErrForbidden]. It makes no call.
func InCluster() (*Client, error) { return fromAccount(AccountDir, rest.InClusterConfig) }

func fromAccount(dir string, load func() (*rest.Config, error)) (*Client, error) {
	if _, err := os.Stat(filepath.Join(dir, "token")); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: the pod has no service account token", ErrForbidden)
	}
	namespace, err := os.ReadFile(filepath.Join(dir, "namespace"))
	config, configErr := load()
	if err := errors.Join(err, configErr); err != nil {
		return nil, fmt.Errorf("cannot read the service account in %s: %w", dir, err)
	}
	return New(*config, strings.TrimSpace(string(namespace)))
}

// New returns a client. It uses no proxy, which a model's settings may name for
// the world outside the cluster, and follows no redirect, which would get the token.
func New(config rest.Config, namespace string) (*Client, error) {
	config.Proxy, config.WarningHandler = http.ProxyURL(nil), rest.NoWarnings{}
	// The default rate limit would make a hook sleep from its eleventh call on.
	config.Timeout, config.QPS = 10*time.Second, -1
	httpClient, err := rest.HTTPClientFor(&config)
	if err != nil {
		return nil, fmt.Errorf("cannot trust the Kubernetes API: %w", err)
	}
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := dynamic.NewForConfigAndClient(&config, httpClient)
	return &Client{client, namespace}, err
}

// resource returns the client of a resource in the namespace. The core group is "".
func (c *Client) resource(group, name string) dynamic.ResourceInterface {
	return c.global(group, name).Namespace(c.namespace)
}

// global returns the client of a resource that is in no namespace.
func (c *Client) global(group, name string) dynamic.NamespaceableResourceInterface {
	return c.dynamic.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: name})
}

// as turns the outcome of a call into one of this package's types.
func as[T any](object json.Marshaler, err error) (result T, _ error) {
	if err != nil {
		return result, Refusal(err)
	}
	data, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	return result, err
}

// patch applies a strategic merge patch.
func patch(ctx context.Context, resource dynamic.ResourceInterface, name string, change fields) error {
	data, err := json.Marshal(change)
	if err == nil {
		_, err = resource.Patch(ctx, name, types.StrategicMergePatchType, data, metav1.PatchOptions{})
	}
	return Refusal(err)
}
