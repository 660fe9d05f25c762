// Package kube is a small client of the Kubernetes API.
//
// It uses net/http rather than client-go. The charm makes a handful of calls, as
// its pod's service account, in a process that lasts for one hook. It needs no
// discovery, cache, token refresh or kubeconfig, and whatever is linked into it
// costs memory and start-up time in every hook, the launcher and the watcher.
package kube

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// AccountDir is where a container finds its service account's credentials.
const AccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

const callTimeout = 10 * time.Second

// Config says where the API is, and who calls it.
type Config struct {
	URL, Namespace, Token string
	// CA holds the roots of the server's certificate, as PEM.
	CA []byte
}

// Client calls the API about one namespace. Each call has a time limit.
type Client struct {
	config Config
	http   *http.Client
}

// InCluster returns a client with the rights of this pod's service account. If
// the pod has no token, the error is [ErrForbidden]. It makes no call.
func InCluster() (*Client, error) {
	return fromAccount(os.DirFS(AccountDir), os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
}

func fromAccount(account fs.FS, host, port string) (*Client, error) {
	token, err := fs.ReadFile(account, "token")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: the pod has no service account token", ErrForbidden)
	}
	ca, caErr := fs.ReadFile(account, "ca.crt")
	namespace, namespaceErr := fs.ReadFile(account, "namespace")
	if err := errors.Join(err, caErr, namespaceErr); err != nil {
		return nil, fmt.Errorf("cannot read the service account in %s: %w", AccountDir, err)
	}
	if host == "" || port == "" {
		return nil, errors.New("cannot find the Kubernetes API: KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set")
	}
	return New(Config{
		URL: "https://" + net.JoinHostPort(host, port), CA: ca,
		Namespace: strings.TrimSpace(string(namespace)), Token: strings.TrimSpace(string(token)),
	})
}

// New returns a client. It uses no proxy, which a model's settings may name for
// the world outside the cluster, and follows no redirect.
func New(config Config) (*Client, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(config.CA) {
		return nil, errors.New("cannot trust the Kubernetes API: its CA file holds no certificate")
	}
	return &Client{config: config, http: &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Do makes a call that has no method of its own. Body and result are JSON, and
// either may be nil. A PATCH is a strategic merge patch.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := c.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	data, err := io.ReadAll(answer)
	if err == nil && result != nil {
		err = json.Unmarshal(data, result)
	}
	if err != nil {
		return fmt.Errorf("cannot read the answer of Kubernetes to %s %s: %w", method, path, err)
	}
	return nil
}

// Watch calls changed for each object of a collection, and then for each change,
// until ctx ends or the server hangs up, which it does within five minutes.
func (c *Client) Watch(ctx context.Context, collection string, changed func()) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute+callTimeout)
	defer cancel()
	answer, err := c.open(ctx, http.MethodGet, collection+"?watch=true&timeoutSeconds=300", nil)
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

func (c *Client) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.config.URL+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.config.Token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Kubernetes: %w", err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, readRefusal(response)
	}
	return response.Body, nil
}
