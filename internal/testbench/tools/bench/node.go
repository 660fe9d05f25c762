package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
)

// singleNode is a model with one active unit, whose hooks are timed.
type singleNode struct {
	model
	stopwatch string
	api       endpoint
	// err is why it could not be set up.
	err error
}

// node returns the shared node, which it deploys on first use.
func (b *bench) node(ctx context.Context) (*singleNode, error) {
	if b.shared == nil {
		b.shared = &singleNode{model: model(filepath.Join(b.dir, "single")), stopwatch: filepath.Join(b.dir, "stopwatch")}
		b.shared.err = b.shared.start(ctx)
	}
	return b.shared, b.shared.err
}

func (b *bench) releaseNode(ctx context.Context) error {
	n := b.shared
	if b.shared = nil; n == nil {
		return nil
	}
	return n.destroy(ctx)
}

func (n *singleNode) start(ctx context.Context) error {
	build := exec.CommandContext(ctx, "go", "build", "-o", n.stopwatch, "./internal/testbench/tools/bench/stopwatch")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := output(build)
	if err := errors.Join(err, n.create(ctx)); err != nil {
		return err
	}
	addresses, err := n.deploy(ctx, 1)
	if err != nil {
		return err
	}
	client, err := n.adminClient(ctx)
	if err != nil {
		return err
	}
	n.api = endpoint{client, addresses[0]}
	return n.installStopwatch(ctx, unitName(0), n.stopwatch)
}

// adminClient logs in with the certificate that the watcher has, so that no
// call pays for the hash of a password.
func (m model) adminClient(ctx context.Context) (*http.Client, error) {
	pem, err := m.inWorkload(ctx, 0, "cat "+node.AdminCertFile+" "+node.AdminKeyFile+" "+node.Home+"/config/charm/ca.crt")
	if err != nil {
		return nil, err
	}
	login, err := tls.X509KeyPair([]byte(pem), []byte(pem))
	if err != nil {
		return nil, fmt.Errorf("cannot load the admin certificate: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(pem))
	// Every node's certificate has the name of the application's Service.
	config := &tls.Config{RootCAs: roots, ServerName: app, Certificates: []tls.Certificate{login}}
	return &http.Client{Timeout: time.Minute, Transport: api.NewTransport(config)}, nil
}

// endpoint is the API of one node.
type endpoint struct {
	client  *http.Client
	address string
}

// expect fails unless the node's answer is a success that contains a text.
func (e endpoint) expect(ctx context.Context, text, method, path, body string) error {
	request, err := http.NewRequestWithContext(ctx, method, api.URL(e.address, node.HTTPPort)+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(answer), text)) {
		err = fmt.Errorf("%s %s answered %s, and we need %s: %s", method, path, response.Status, text, answer)
	}
	return err
}

// await reads a path at intervals until the answer contains a text.
func (e endpoint) await(ctx context.Context, interval time.Duration, text, path string) error {
	for {
		err := e.expect(ctx, text, http.MethodGet, path, "")
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		case <-time.After(interval):
		}
	}
}
