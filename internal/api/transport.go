package api

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"strconv"
	"time"
)

// URL returns the address of a node's API.
func URL(host string, port int) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

// TLSConfig verifies a node against a PEM bundle, and logs in with a certificate.
func TLSConfig(authorities string, login func() (*tls.Certificate, error), now func() time.Time) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authorities))
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		RootCAs:    roots,
		Time:       now,
		// The post-quantum default costs each hook a key that no node can use yet.
		CurvePreferences:     []tls.CurveID{tls.X25519, tls.CurveP256},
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
