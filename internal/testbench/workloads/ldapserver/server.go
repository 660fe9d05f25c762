// Package ldapserver runs OpenLDAP's slapd on loopback, for tests.
package ldapserver

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-ldap/ldap/v3"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/local/pod"
)

// The directory's layout, and the account that may search it.
const (
	Base         = "dc=example,dc=org"
	Users        = "ou=users," + Base
	BindDN       = "cn=reader," + Base
	BindPassword = "the reader's password"
)

// A server has an address to itself, so its ports are fixed.
const (
	// Port takes StartTLS, and TLSPort LDAPS.
	Port    = ":3893"
	TLSPort = ":3894"
)

const config = `
include %[1]s/etc/ldap/schema/core.schema
modulepath %[1]s/usr/lib/ldap
moduleload memberof.so
TLSCertificateFile %[2]s/cert.pem
TLSCertificateKeyFile %[2]s/key.pem
database ldif
directory %[2]s/data
suffix "` + Base + `"
rootdn "` + BindDN + `"
rootpw "` + BindPassword + `"
access to * by users read by anonymous auth
overlay memberof
`

// Server is an LDAP server. It ends with the program that started it, at the latest.
type Server struct {
	address string
	cmd     *exec.Cmd
}

// Start starts a server with no users, on loopback addresses that no other uses.
func Start(dir string, pair pki.Pair, addresses ...string) (*Server, error) {
	slapd, err := pod.FindTool("slapd", "JUJU_LOCAL_SLAPD")
	if err == nil {
		slapd, err = filepath.EvalSymlinks(slapd)
	}
	if err != nil {
		return nil, err
	}
	root := strings.TrimSuffix(slapd, "/usr/sbin/slapd")
	libraries, _ := filepath.Glob(root + "/*/lib/*-linux-gnu")
	unmerged, _ := filepath.Glob(root + "/lib/*-linux-gnu")
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, "data"), 0o700),
		os.WriteFile(filepath.Join(dir, "cert.pem"), []byte(pair.CertPEM), 0o600),
		os.WriteFile(filepath.Join(dir, "key.pem"), []byte(pair.KeyPEM), 0o600),
		os.WriteFile(filepath.Join(dir, "slapd.conf"), fmt.Appendf(nil, config, root, dir), 0o600),
	)
	if err != nil {
		return nil, err
	}
	var urls []string
	for _, address := range addresses {
		urls = append(urls, "ldap://"+address+Port, "ldaps://"+address+TLSPort)
	}
	// With a debug level it stays in the foreground.
	s := &Server{addresses[0], exec.Command(slapd, "-d", "none", "-f", filepath.Join(dir, "slapd.conf"), "-h", strings.Join(urls, " "))}
	var log bytes.Buffer
	s.cmd.Env = []string{"LD_LIBRARY_PATH=" + strings.Join(append(libraries, unmerged...), ":")}
	s.cmd.Stderr, s.cmd.SysProcAttr = &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	if err := s.fill(); err != nil {
		s.Stop()
		return nil, fmt.Errorf("cannot start slapd on %s: %w\n%s", s.address, err, &log)
	}
	return s, nil
}

func (s *Server) fill() error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", s.address+Port)
		if err == nil {
			conn.Close()
			break
		}
		if time.Now().After(deadline) {
			return err
		}
	}
	return errors.Join(
		s.add(Base, map[string][]string{"objectClass": {"dcObject", "organization"}, "dc": {"example"}, "o": {"Example"}}),
		s.add(Users, map[string][]string{"objectClass": {"organizationalUnit"}, "ou": {"users"}}),
	)
}

func (s *Server) add(dn string, attributes map[string][]string) error {
	conn, err := ldap.DialURL("ldap://" + s.address + Port)
	if err != nil {
		return err
	}
	defer conn.Close()
	request := ldap.NewAddRequest(dn, nil)
	for name, values := range attributes {
		request.Attribute(name, values)
	}
	return errors.Join(conn.Bind(BindDN, BindPassword), conn.Add(request))
}

// AddUser adds the entry cn=name under Users.
func (s *Server) AddUser(name, password string) error {
	return s.add("cn="+name+","+Users, map[string][]string{"objectClass": {"person"}, "cn": {name}, "sn": {name}, "userPassword": {password}})
}

// AddGroup adds the entry cn=name, which its users then have in memberOf.
func (s *Server) AddGroup(name string, users ...string) error {
	var members []string
	for _, user := range users {
		members = append(members, "cn="+user+","+Users)
	}
	return s.add("cn="+name+","+Base, map[string][]string{"objectClass": {"groupOfNames"}, "cn": {name}, "member": members})
}

// Hang makes the server take connections and answer none, or with false go on.
func (s *Server) Hang(hang bool) error {
	if hang {
		return s.cmd.Process.Signal(syscall.SIGSTOP)
	}
	return s.cmd.Process.Signal(syscall.SIGCONT)
}

// Stop kills the server. Stopping twice does no harm.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}
