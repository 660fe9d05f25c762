// Package s3server runs SeaweedFS as an S3 server on loopback, for tests.
package s3server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"opensearch-charm/internal/testbench/local/pod"
)

// Region is a region to give clients; the server accepts any.
const Region = "us-east-1"

// A server has an address to itself, so its ports are fixed.
const (
	httpPort = 8333 + iota
	httpsPort
	masterPort
	volumePort
	filerPort
)

const startTimeout = 3 * time.Minute

// Key is a pair of credentials that may read, write and list every bucket.
type Key struct {
	Access, Secret string
	// CreateBuckets also lets the key create buckets, which its first write to a missing one does.
	CreateBuckets bool
}

// Options describes a server.
type Options struct {
	// Address is a loopback IPv4 address that no other server uses.
	Address string
	// Dir holds the data and the log, and is created if need be.
	Dir  string
	Keys []Key
	// Buckets are created if they are missing.
	Buckets []string
	// CertPEM and KeyPEM, if given, are served at HTTPSEndpoint.
	CertPEM, KeyPEM []byte
}

// Server is an S3 server. It ends with the program that started it, at the latest.
type Server struct {
	opts      Options
	admin     Key
	container *pod.Running
}

// Start starts a server and returns when it answers. For its first 15 seconds, here
// and after Restart, SeaweedFS may hold a write back, so start it early.
func Start(ctx context.Context, opts Options) (*Server, error) {
	s := &Server{opts: opts, admin: Key{Access: rand.Text(), Secret: rand.Text(), CreateBuckets: true}}
	if err := s.Restart(ctx, opts.Keys); err != nil {
		return nil, err
	}
	return s, nil
}

// Endpoint returns the server's plain URL. Clients must use path-style requests.
func (s *Server) Endpoint() string {
	return "http://" + s.hostPort(httpPort)
}

// HTTPSEndpoint returns the URL that serves the certificate in Options.
func (s *Server) HTTPSEndpoint() string {
	return "https://" + s.hostPort(httpsPort)
}

func (s *Server) hostPort(port int) string {
	return net.JoinHostPort(s.opts.Address, strconv.Itoa(port))
}

// Stop kills the server, which keeps its data. Stopping twice does no harm.
func (s *Server) Stop() {
	if s.container != nil {
		s.container.Kill()
	}
}

// Restart starts the server again, stopping it first if it runs, with the same
// data and ports and with only the given keys.
func (s *Server) Restart(ctx context.Context, keys []Key) error {
	s.Stop()
	s.opts.Keys = keys
	if err := s.start(ctx); err != nil {
		s.Stop()
		return fmt.Errorf("cannot start an S3 server on %q: %w", s.opts.Address, err)
	}
	return nil
}

func (o Options) validate() error {
	if addr, err := netip.ParseAddr(o.Address); err != nil || !addr.Is4() || !addr.IsLoopback() {
		return errors.New("the address must be in 127.0.0.0/8")
	}
	if o.Dir == "" {
		return errors.New("no folder is given")
	}
	if (len(o.CertPEM) == 0) != (len(o.KeyPEM) == 0) {
		return errors.New("HTTPS needs both a certificate and its key")
	}
	if slices.ContainsFunc(o.Keys, func(k Key) bool { return k.Access == "" || k.Secret == "" }) {
		return errors.New("each key needs an access key and a secret key")
	}
	return nil
}

// start runs the server in a container, which keeps the sockets that it puts in
// /tmp apart from those of other servers.
func (s *Server) start(ctx context.Context) error {
	if err := s.opts.validate(); err != nil {
		return err
	}
	probe, err := net.Listen("tcp", s.hostPort(httpPort))
	if err != nil {
		return fmt.Errorf("%w; give each server its own address", err)
	}
	probe.Close()
	tools, err := pod.FindTools()
	if err != nil {
		return err
	}
	weed, err := pod.FindTool("weed", "JUJU_LOCAL_WEED")
	if err != nil {
		return err
	}
	if err := s.writeFiles(); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.opts.Dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	s.container, err = pod.Container{
		Tools: tools, Scratch: s.opts.Dir, Hostname: "s3", Output: log,
		Mounts: []pod.Mount{{Source: weed, Target: "/opt/weed", ReadOnly: true}, {Source: s.opts.Dir, Target: "/s3"}},
	}.Start(s.command())
	if err != nil {
		return err
	}
	if err := s.await(ctx); err != nil {
		text, _ := os.ReadFile(log.Name()) // The log only adds detail.
		return fmt.Errorf("%w; its log ends:\n%s", err, text[max(0, len(text)-2000):])
	}
	for _, bucket := range s.opts.Buckets {
		if err := s.ensureBucket(ctx, bucket); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) writeFiles() error {
	type credential struct {
		AccessKey string `json:"accessKey"`
		SecretKey string `json:"secretKey"`
	}
	type identity struct {
		Name        string       `json:"name"`
		Credentials []credential `json:"credentials"`
		Actions     []string     `json:"actions"`
	}
	// With no identity at all the server would admit anyone; ours is always there.
	var identities []identity
	for _, key := range append([]Key{s.admin}, s.opts.Keys...) {
		actions := []string{"Read", "Write", "List", "Tagging"}
		if key.CreateBuckets {
			actions = append(actions, "Admin")
		}
		identities = append(identities, identity{key.Access, []credential{{key.Access, key.Secret}}, actions})
	}
	// The server keeps KMS keys in its memory, and makes one for each ID that is asked for.
	kms := json.RawMessage(`{"default_provider": "local", "providers": {"local": {"type": "local", "enableOnDemandCreate": true}}}`)
	config, err := json.Marshal(map[string]any{"identities": identities, "kms": kms})
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(s.opts.Dir, "data"), 0o700),
		os.WriteFile(filepath.Join(s.opts.Dir, "identities.json"), config, 0o600),
		os.WriteFile(filepath.Join(s.opts.Dir, "cert.pem"), s.opts.CertPEM, 0o600),
		os.WriteFile(filepath.Join(s.opts.Dir, "key.pem"), s.opts.KeyPEM, 0o600),
	)
}

func (s *Server) command() []string {
	line := fmt.Sprintf(`/opt/weed -logtostderr server -dir=/s3/data -ip=%s -ip.bind=%[1]s
		-master.port=%d -master.peers=none -master.telemetry=false -master.volumeSizeLimitMB=256
		-volume.port=%d -volume.max=1000 -volume.minFreeSpace=0 -filer.port=%d
		-s3 -s3.port=%d -s3.port.iceberg=0 -s3.config=/s3/identities.json`,
		s.opts.Address, masterPort, volumePort, filerPort, httpPort)
	if len(s.opts.CertPEM) > 0 {
		line += fmt.Sprintf(" -s3.port.https=%d -s3.cert.file=/s3/cert.pem -s3.key.file=/s3/key.pem", httpsPort)
	}
	return strings.Fields(line)
}

func (s *Server) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := s.ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-s.container.Done():
			return errors.New("it exited")
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// ready also asks the master, since the gateway answers before the volume server has joined.
func (s *Server) ready(ctx context.Context) error {
	if _, err := s.Buckets(ctx); err != nil {
		return err
	}
	body, err := send(ctx, s.admin, http.MethodGet, "http://"+s.hostPort(masterPort)+"/dir/status", nil)
	if err != nil {
		return err
	}
	if !strings.Contains(string(body), s.hostPort(volumePort)) {
		return errors.New("the volume server has not joined")
	}
	if len(s.opts.CertPEM) == 0 {
		return nil
	}
	conn, err := net.Dial("tcp", s.hostPort(httpsPort))
	if err != nil {
		return err
	}
	return conn.Close()
}
