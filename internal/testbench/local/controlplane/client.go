package controlplane

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"opensearch-charm/internal/kube"
)

const callTimeout = 10 * time.Second

// Client has the charm's calls, and makes any other by its path.
type Client struct {
	*kube.Client
	rest      rest.Interface
	namespace string
}

func newClient(config rest.Config, namespace string) (*Client, error) {
	charms, err := kube.New(config, namespace)
	if err != nil {
		return nil, err
	}
	config.Proxy, config.WarningHandler, config.QPS = http.ProxyURL(nil), rest.NoWarnings{}, -1
	byPath, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&config))
	return &Client{charms, byPath, namespace}, err
}

// Path returns the path of a collection in the client's namespace, or with a name
// that of an object. A group is like "api/v1" or "apis/apps/v1".
func (c *Client) Path(group, resource, name string) string {
	path := "/" + group + "/namespaces/" + url.PathEscape(c.namespace) + "/" + resource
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

// Do makes one call. Body and result are JSON, and either may be nil. A PATCH is a
// strategic merge patch.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request := c.rest.Verb(method).RequestURI(path).SetHeader("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.SetHeader("Content-Type", string(types.StrategicMergePatchType))
	}
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		request.Body(data)
	}
	answer := request.Do(ctx)
	if err := answer.Error(); err != nil || result == nil {
		return kube.Refusal(err)
	}
	data, _ := answer.Raw()
	return json.Unmarshal(data, result)
}

// Watch calls changed for each object of a collection, and then for each change,
// until ctx ends or the server hangs up, which it does within five minutes.
func (c *Client) Watch(ctx context.Context, collection string, changed func()) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute+callTimeout)
	defer cancel()
	answer, err := c.rest.Get().RequestURI(collection + "?watch=true&timeoutSeconds=300").Stream(ctx)
	if err != nil {
		return err
	}
	defer answer.Close()
	events := bufio.NewScanner(answer)
	events.Buffer(nil, 4<<20)
	for events.Scan() {
		changed()
	}
	return events.Err()
}
