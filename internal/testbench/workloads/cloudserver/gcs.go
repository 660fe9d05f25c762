package cloudserver

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	gcsPort      = "4443"
	emulatorPort = "4444"
)

// GCS is fake-gcs-server, which admits anyone, behind a gate that stands for Google's sign-in:
// it gives a token for a key's signature, and lets only such tokens pass. It keeps its data in memory.
type GCS struct {
	// Endpoint is the URL of the gate.
	Endpoint string
	emulator *url.URL
	process  *process
	gate     *http.Server
	// keys holds a gcsKey for each token.
	keys sync.Map
}

type gcsKey struct {
	public  *rsa.PublicKey
	allowed bool
}

// StartGCS starts the emulator on a loopback address that no other GCS uses.
func StartGCS(ctx context.Context, address, dir string) (*GCS, error) {
	g := &GCS{Endpoint: "http://" + address + ":" + gcsPort, emulator: &url.URL{Scheme: "http", Host: address + ":" + emulatorPort}}
	var err error
	g.process, err = command{
		tool: "fake-gcs-server", override: "JUJU_LOCAL_FAKE_GCS_SERVER", address: address, dir: dir,
		args: []string{
			"-backend=memory", "-scheme=http", "-host=" + address, "-port=" + emulatorPort, "-log-level=error",
			"-external-url=" + g.Endpoint, "-public-host=" + address + ":" + gcsPort,
		},
	}.start(ctx, func(ctx context.Context) error {
		_, err := g.call(ctx, http.MethodPost, "", `{"name": "`+Bucket+`"}`)
		return err
	})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address+":"+gcsPort)
	if err != nil {
		g.process.stop()
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", g.grant)
	mux.HandleFunc("/", g.admit)
	g.gate = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = g.gate.Serve(listener) }()
	return g, nil
}

// Stop ends the emulator. Stopping twice does no harm.
func (g *GCS) Stop() {
	_ = g.gate.Close()
	g.process.stop()
}

// NewKey returns the key file of a service account, with the gate as its token_uri.
// Unless it is allowed, the account signs in and has no role.
func (g *GCS) NewKey(name string, allowed bool) (string, error) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return "", err
	}
	g.keys.Store(name, gcsKey{&private.PublicKey, allowed})
	file, err := json.MarshalIndent(map[string]string{
		"type": "service_account", "project_id": "test", "client_id": "1", "client_email": name + "@test.invalid", "token_uri": g.Endpoint + "/token",
		"private_key_id": name, "private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	}, "", "  ")
	return string(file), err
}

// Revoke ends a key and its tokens.
func (g *GCS) Revoke(name string) { g.keys.Delete(name) }

func (g *GCS) grant(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	assertion := r.FormValue("assertion")
	dot := strings.LastIndex(assertion, ".")
	digest := sha256.Sum256([]byte(assertion[:max(dot, 0)]))
	signature, _ := base64.RawURLEncoding.DecodeString(assertion[dot+1:]) // A damaged one fits no key.
	for name, key := range g.keys.Range {
		if rsa.VerifyPKCS1v15(key.(gcsKey).public, crypto.SHA256, digest[:], signature) == nil {
			fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, name)
			return
		}
	}
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprint(w, `{"error": "invalid_grant", "error_description": "Invalid JWT Signature."}`)
}

func (g *GCS) admit(w http.ResponseWriter, r *http.Request) {
	refuse := func(code int, reason, message string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"error": {"code": %d, "message": %q, "errors": [{"domain": "global", "reason": %q, "message": %[2]q}]}}`, code, message, reason)
	}
	// As at Google, a batch is signed in its parts, and an upload in its URL.
	signedWithin := strings.HasPrefix(r.URL.Path, "/batch/") || r.URL.Query().Has("upload_id")
	switch key, known := g.keys.Load(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); {
	case signedWithin, known && key.(gcsKey).allowed:
		proxy := httputil.NewSingleHostReverseProxy(g.emulator)
		proxy.Transport = client.Transport
		proxy.ServeHTTP(w, r)
	case known:
		refuse(http.StatusForbidden, "forbidden", "The account does not have storage.objects.list access to the Google Cloud Storage bucket.")
	default:
		refuse(http.StatusUnauthorized, "authError", "Invalid Credentials")
	}
}

// Objects returns the names of all objects.
func (g *GCS) Objects(ctx context.Context) ([]string, error) {
	var list struct {
		Items []struct {
			Name string `json:"name"`
		} `json:"items"`
	}
	body, err := g.call(ctx, http.MethodGet, "/"+Bucket+"/o", "")
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names, err
}

func (g *GCS) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, g.emulator.String()+"/storage/v1/b"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	return send(request)
}
