package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	defaultTimeout = 30 * time.Second
	maxAnswer      = 256 << 20
)

// ErrUnreachable is the cause of a call that the node did not answer.
var ErrUnreachable = errors.New("no answer")

// URL returns the address of a node's API.
func URL(host string, port int) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

// TLSConfig verifies a node against a PEM bundle, and logs in with a certificate.
func TLSConfig(authorities string, login func() (*tls.Certificate, error), now func() time.Time) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authorities))
	return &tls.Config{
		MinVersion:           tls.VersionTLS12,
		RootCAs:              roots,
		Time:                 now,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return login() },
	}
}

// NewTransport reaches nodes directly, whatever proxy the environment names.
func NewTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 10 * time.Second,
		DisableCompression:  true,
	}
}

// node is the Caller of one node. It stands in for opensearch-go's own transport,
// which polls the nodes in the background and repeats a call that gets a 503.
type node struct {
	url       string
	transport http.RoundTripper
}

// Do ends at ctx's deadline, or after 30 seconds if it has none.
func (n node) Do(ctx context.Context, method, path string, body, result any) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	var payload io.Reader = http.NoBody
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return fmt.Errorf("cannot encode %s %s: %w", method, path, err)
		}
		payload = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, n.url+path, payload)
	if err != nil {
		return fmt.Errorf("cannot build %s %s: %w", method, path, err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	response, err := n.transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%w to %s %s: %w", ErrUnreachable, method, request.URL.Path, err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return fmt.Errorf("%w to %s %s: %w", ErrUnreachable, method, request.URL.Path, err)
	}
	if response.StatusCode/100 != 2 {
		return parseError(response.StatusCode, answer)
	}
	if _, raw := result.(*json.RawMessage); result == nil || raw && len(answer) == 0 {
		return nil
	}
	if err := json.Unmarshal(answer, result); err != nil {
		return fmt.Errorf("cannot decode the answer to %s %s: %w", method, request.URL.Path, err)
	}
	return nil
}
