//go:build integration

package e2e_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/workloads/s3server"
)

func init() {
	commands["s3"] = s3Command
	commands["load"] = loadDocuments
}

const s3Address = "127.66.1.1"

// s3Servers holds the server of each running script. Scripts run one at a time.
var s3Servers = map[*testscript.TestScript]*s3server.Server{}

// s3Command drives a real S3 server with the buckets "snaps" and "spare":
//
//	s3 start ACCESS:SECRET...
//		Start or restart it, with only these keys. $S3_HTTP and $S3_HTTPS are
//		its endpoints, and $S3_CA is its private authority in base64.
//	s3 stop
//	s3 buckets
//	s3 objects BUCKET
//
// Each key may create buckets, so that a stray one would show.
func s3Command(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	server := s3Servers[ts]
	var lines []string
	var err error
	switch line := strings.Join(args, " "); {
	case strings.HasPrefix(line, "start "):
		return startS3(ctx, ts, args[1:])
	case server == nil:
		return errors.New(`no S3 server: run "s3 start ACCESS:SECRET" first`)
	case line == "stop":
		server.Stop()
	case line == "buckets":
		lines, err = server.Buckets(ctx)
	case len(args) == 2 && args[0] == "objects":
		lines, err = server.Objects(ctx, args[1])
	default:
		return errors.New("usage: s3 start ACCESS:SECRET... | stop | buckets | objects BUCKET")
	}
	for _, line := range lines {
		fmt.Fprintln(stdout, line)
	}
	return err
}

func startS3(ctx context.Context, ts *testscript.TestScript, pairs []string) error {
	var keys []s3server.Key
	for _, pair := range pairs {
		access, secret, _ := strings.Cut(pair, ":")
		keys = append(keys, s3server.Key{Access: access, Secret: secret, CreateBuckets: true})
	}
	if server := s3Servers[ts]; server != nil {
		return server.Restart(ctx, keys)
	}
	ca, err := pki.NewCA("private S3 authority", time.Now())
	if err != nil {
		return err
	}
	pair, err := ca.Issue(pki.Request{CommonName: "s3", IPs: []net.IP{net.ParseIP(s3Address)}, Server: true, Lifetime: 24 * time.Hour}, time.Now())
	if err != nil {
		return err
	}
	server, err := s3server.Start(ctx, s3server.Options{
		Address: s3Address, Dir: ts.MkAbs(".s3"), Keys: keys, Buckets: []string{"snaps", "spare"},
		CertPEM: []byte(pair.CertPEM), KeyPEM: []byte(pair.KeyPEM),
	})
	if err != nil {
		return err
	}
	s3Servers[ts] = server
	ts.Defer(func() {
		server.Stop()
		delete(s3Servers, ts)
	})
	ts.Setenv("S3_HTTP", server.Endpoint())
	ts.Setenv("S3_HTTPS", server.HTTPSEndpoint())
	ts.Setenv("S3_CA", base64.StdEncoding.EncodeToString([]byte(ca.CertPEM())))
	return nil
}

// loadDocuments is "load UNIT INDEX", which adds 500 documents of random text.
func loadDocuments(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) != 2 {
		return errors.New("usage: load UNIT INDEX")
	}
	var body strings.Builder
	for range 500 {
		fmt.Fprintf(&body, "{\"create\": {}}\n{\"text\": %q}\n", rand.Text())
	}
	answer, err := sessionOf(ts).call("", args[0], http.MethodPost, args[1]+"/_bulk?refresh&filter_path=errors", body.String())
	if err == nil && !strings.Contains(string(answer), "false") {
		err = fmt.Errorf("some documents were refused: %s", answer)
	}
	return err
}
