//go:build integration

package e2e_test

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
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	commands["api"] = callAPI
	commands["jvms"] = listJVMs
	commands["certificate"] = showCertificate
}

type sessionKey struct{}

// session is a user's knowledge of one model.
type session struct {
	dir string
	env []string

	mu     sync.Mutex
	logins map[string]login
	writer *writer
}

type login struct {
	user, password string
	client         *http.Client
}

func newSession(env *testscript.Env) *session {
	return &session{dir: env.WorkDir, env: env.Vars, logins: map[string]login{}}
}

func sessionOf(ts *testscript.TestScript) *session {
	return ts.Value(sessionKey{}).(*session)
}

func (s *session) juju(into any, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(s.dir, ".bin", "juju"), append(args, "--format=json")...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("juju %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return json.Unmarshal(out, into)
}

// addresses maps the application's units, and APP/leader, to their addresses.
func (s *session) addresses(app string) (map[string]string, error) {
	var status struct {
		Applications map[string]struct {
			Units map[string]struct {
				Address string
				Leader  bool
			}
		}
	}
	err := s.juju(&status, "status")
	addresses := map[string]string{}
	for name, unit := range status.Applications[app].Units {
		addresses[name] = unit.Address
		if unit.Leader {
			addresses[app+"/leader"] = unit.Address
		}
	}
	return addresses, err
}

func (s *session) locate(unit string) (app, address string, err error) {
	app, _, _ = strings.Cut(unit, "/")
	addresses, err := s.addresses(app)
	if err == nil && addresses[unit] == "" {
		err = fmt.Errorf("%s has no address", unit)
	}
	return app, addresses[unit], err
}

// login asks get-password once, and again when told that its answer is stale.
func (s *session) login(app string, stale bool) (login, error) {
	s.mu.Lock()
	known, ok := s.logins[app]
	s.mu.Unlock()
	if ok && !stale {
		return known, nil
	}
	var run map[string]struct {
		Status, Message string
		Results         map[string]any
	}
	if err := s.juju(&run, "run", app+"/leader", "get-password"); err != nil {
		return login{}, err
	}
	for _, task := range run {
		if task.Status != "completed" {
			return login{}, fmt.Errorf("get-password has status %s: %s", task.Status, task.Message)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(fmt.Sprint(task.Results["ca-chain"])))
		known = login{fmt.Sprint(task.Results["username"]), fmt.Sprint(task.Results["password"]), &http.Client{
			Timeout: 90 * time.Second,
			// Every node's certificate has the name of the application's Service.
			Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: app}, IdleConnTimeout: 5 * time.Second},
		}}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins[app] = known
	return known, nil
}

func (l login) call(ctx context.Context, address, method, path, body string) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+address+":9200/"+strings.TrimPrefix(path, "/"), strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if l.user != "" {
		request.SetBasicAuth(l.user, l.password)
	}
	response, err := l.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return response.StatusCode, answer, err
}

// call calls a unit's node. If as is not empty, it is "user:password".
func (s *session) call(as, unit, method, path, body string) ([]byte, error) {
	app, address, err := s.locate(unit)
	if err != nil {
		return nil, err
	}
	for stale := false; ; stale = true {
		who, err := s.login(app, stale)
		if err != nil {
			return nil, err
		}
		if as != "" {
			who.user, who.password, _ = strings.Cut(as, ":")
		}
		code, answer, err := who.call(context.Background(), address, method, path, body)
		who.client.CloseIdleConnections()
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if stale || !untrusted && (as != "" || code != http.StatusUnauthorized) {
			return answer, err
		}
	}
}

func callAPI(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	as := ""
	if len(args) > 1 && args[0] == "-as" {
		as, args = args[1], args[2:]
	}
	if len(args) != 3 && len(args) != 4 {
		ts.Fatalf("usage: api [-as USER:PASSWORD] UNIT METHOD PATH [BODY]")
	}
	answer, err := sessionOf(ts).call(as, args[0], args[1], args[2], strings.Join(args[3:], ""))
	fmt.Fprintln(stdout, string(answer))
	return err
}

func listJVMs(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	if len(args) != 1 {
		ts.Fatalf("usage: jvms UNIT")
	}
	answer, err := sessionOf(ts).call("", args[0], http.MethodGet, "_nodes/jvm?filter_path=nodes.*.name,nodes.*.jvm.start_time_in_millis", "")
	if err != nil {
		return err
	}
	var info struct {
		Nodes map[string]struct {
			Name string
			JVM  struct {
				Start int64 `json:"start_time_in_millis"`
			}
		}
	}
	if err := json.Unmarshal(answer, &info); err != nil || len(info.Nodes) == 0 {
		return errors.Join(fmt.Errorf("no nodes in %s", answer), err)
	}
	var lines []string
	for _, node := range info.Nodes {
		lines = append(lines, fmt.Sprintln(node.Name, node.JVM.Start))
	}
	slices.Sort(lines)
	fmt.Fprint(stdout, strings.Join(lines, ""))
	return nil
}

func showCertificate(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	if len(args) != 2 {
		ts.Fatalf("usage: certificate UNIT PORT")
	}
	_, address, err := sessionOf(ts).locate(args[0])
	if err != nil {
		return err
	}
	// The transport port ends the handshake for want of a node's certificate,
	// but only after it has shown its own.
	var served *x509.Certificate
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: 30 * time.Second}, "tcp", net.JoinHostPort(address, args[1]), &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // It only prints the certificate.
		VerifyConnection: func(state tls.ConnectionState) error {
			served = state.PeerCertificates[0]
			return nil
		},
	})
	if err == nil {
		conn.Close()
	}
	if served == nil {
		return err
	}
	fmt.Fprintf(stdout, "serial %x\nsubject %s\nissuer %s\nkey %s\n", served.SerialNumber, served.Subject, served.Issuer, served.PublicKeyAlgorithm)
	fmt.Fprintln(stdout, "hosts", served.DNSNames, served.IPAddresses)
	return nil
}
