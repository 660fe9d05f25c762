//go:build integration

package probe

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/workloads/ldapserver"
	"opensearch-charm/relations"
)

func TestDirectory(t *testing.T) {
	const address, strange = "127.66.3.1", "127.66.3.2"
	ca, err := pki.NewCA("private", time.Now())
	require.NoError(t, err)
	pair, err := ca.Issue(pki.Request{CommonName: "directory", IPs: []net.IP{net.ParseIP(address)}, Server: true, Lifetime: time.Hour}, time.Now())
	require.NoError(t, err)

	for _, port := range []string{ldapserver.TLSPort, ldapserver.Port} {
		t.Run(port, func(t *testing.T) {
			server, err := ldapserver.Start(t.TempDir(), pair, address, strange)
			require.NoError(t, err)
			defer server.Stop()
			good := Directory{
				LDAPDirectory: relations.LDAPDirectory{StartTLS: port == ldapserver.Port, BindDN: ldapserver.BindDN, BindPassword: ldapserver.BindPassword},
				CAs:           ca.CertPEM(), UserBase: ldapserver.Users, UserSearch: "(cn={0})",
			}
			assert.Zero(t, good.Probe(t.Context(), address+port, false))
			assert.Contains(t, good.Probe(t.Context(), strange+port, false).Fault.Message, "lacks the name")
			for fault, spoil := range map[string]func(*Directory){
				"CA is not trusted":    func(d *Directory) { d.CAs = "" },
				"password are refused": func(d *Directory) { d.BindPassword = "wrong" },
				"set ldap_user_base":   func(d *Directory) { d.UserBase = "ou=nobody," + ldapserver.Base },
			} {
				spoilt := good
				spoil(&spoilt)
				assert.Contains(t, spoilt.Probe(t.Context(), address+port, false).Fault.Message, fault)
			}

			require.NoError(t, server.Hang(true))
			brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			assert.True(t, good.Probe(brief, address+port, false).Silent)

			server.Stop()
			assert.Contains(t, good.Probe(t.Context(), address+port, false).Fault.Message, "refuses connections")
		})
	}
}
