package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// Directory is an LDAP directory, and the search for a user in it.
type Directory struct {
	relations.LDAPDirectory
	// CAs is the PEM bundle that alone is trusted, and CAEndpoint where it comes from.
	CAs, CAEndpoint string
	// UserSearch is a filter in which {0} stands for a name.
	UserBase, UserSearch string
}

// Filter returns the search for a name that nobody is likely to have.
func (d Directory) Filter() string { return strings.ReplaceAll(d.UserSearch, "{0}", "juju-probe") }

// Probe binds to one of the hosts, and searches.
func (d Directory) Probe(ctx context.Context, host string, wasSilent bool) Result {
	return try(ctx, wasSilent, func(ctx context.Context) Result {
		conn, err := d.dial(ctx, host)
		if err != nil {
			return failed(ctx, host, d.CAEndpoint, err)
		}
		defer conn.Close()
		if err := conn.Bind(d.BindDN, d.BindPassword); ldap.IsErrorWithCode(err, ldap.LDAPResultInvalidCredentials) {
			return Result{Fault: juju.Blocked("fix the provider: its own bind_dn and password are refused by %s", host), Cause: err}
		} else if err != nil {
			return failed(ctx, host, d.CAEndpoint, err)
		}
		_, err = conn.Search(&ldap.SearchRequest{BaseDN: d.UserBase, Scope: ldap.ScopeWholeSubtree, Filter: d.Filter(), Attributes: []string{"1.1"}})
		if ldap.IsErrorAnyOf(err, ldap.LDAPResultNoSuchObject, ldap.LDAPResultReferral, ldap.LDAPResultInvalidDNSyntax, ldap.LDAPResultInsufficientAccessRights) {
			return Result{Fault: juju.Blocked("the directory has no such base for users: set ldap_user_base, now %q", d.UserBase), Cause: err}
		} else if err != nil {
			return failed(ctx, host, d.CAEndpoint, err)
		}
		return Result{}
	})
}

// dial returns an encrypted connection, which ends at ctx's deadline.
func (d Directory) dial(ctx context.Context, host string) (*ldap.Conn, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(d.CAs))
	config.ServerName, _, _ = net.SplitHostPort(host)
	dial := (&tls.Dialer{Config: config}).DialContext
	if d.StartTLS {
		dial = new(net.Dialer).DialContext
	}
	socket, err := dial(ctx, "tcp", host)
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	if err := socket.SetDeadline(deadline); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	conn := ldap.NewConn(socket, !d.StartTLS)
	conn.SetTimeout(Patience)
	if conn.Start(); d.StartTLS {
		if err := conn.StartTLS(config); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}
