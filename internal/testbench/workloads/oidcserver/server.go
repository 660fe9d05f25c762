// Package oidcserver runs oauth2-proxy's OpenID Connect server on loopback, for tests.
package oidcserver

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/oauth2-proxy/mockoidc"

	"opensearch-charm/internal/pki"
)

// Server is an OpenID Connect server with one client.
type Server struct {
	*mockoidc.MockOIDC
	// Hang makes it answer nothing.
	Hang    atomic.Bool
	browser *http.Client
}

// Start starts a server on a free port of 127.0.0.1, with a certificate that the CA has signed.
func Start(pair pki.Pair, caPEM string) (*Server, error) {
	certificate, err := tls.X509KeyPair([]byte(pair.CertPEM), []byte(pair.KeyPEM))
	if err != nil {
		return nil, err
	}
	provider, err := mockoidc.NewServer(nil)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(caPEM))
	s := &Server{MockOIDC: provider, browser: &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if err := s.AddMiddleware(s.gate); err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	if err := s.Start(tls.NewListener(listener, config), config); err != nil {
		return nil, err
	}
	// Clients that refuse its certificate are what some tests are about.
	s.Server.ErrorLog = log.New(io.Discard, "", 0)
	return s, nil
}

func (s *Server) gate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.Hang.Load() {
			<-r.Context().Done()
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Stop closes the port and all connections.
func (s *Server) Stop() { _ = s.Server.Close() }

// SignIn goes through the authorization code flow, and returns the subject's ID token.
func (s *Server) SignIn(subject string, groups ...string) (string, error) {
	s.QueueUser(&mockoidc.MockUser{Subject: subject, Groups: groups})
	redirect, err := s.browser.Get(s.AuthorizationEndpoint() + "?" + url.Values{
		"client_id": {s.ClientID}, "scope": {"openid groups"}, "response_type": {"code"}, "state": {"state"}, "redirect_uri": {"https://client.invalid"},
	}.Encode())
	if err != nil {
		return "", err
	}
	redirect.Body.Close()
	back, err := redirect.Location()
	if err != nil {
		return "", fmt.Errorf("cannot sign in: %s", redirect.Status)
	}
	answer, err := s.browser.PostForm(s.TokenEndpoint(), url.Values{
		"client_id": {s.ClientID}, "client_secret": {s.ClientSecret}, "grant_type": {"authorization_code"}, "code": {back.Query().Get("code")},
	})
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	var tokens struct {
		ID string `json:"id_token"`
	}
	if err := json.NewDecoder(answer.Body).Decode(&tokens); err != nil || tokens.ID == "" {
		return "", fmt.Errorf("cannot get a token: %s", answer.Status)
	}
	return tokens.ID, nil
}
