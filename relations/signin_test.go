package relations

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

var (
	oauthAnswer = juju.Bag{"issuer_url": "https://id.example", "jwks_endpoint": "https://id.example/keys", "jwt_access_token": "True"}
	ldapAnswer  = juju.Bag{"ldaps_urls": `["ldaps://ldap.example"]`, "urls": `["ldap://ldap.example:3893"]`, "starttls": "True", "bind_dn": "cn=a"}
	smtpAnswer  = juju.Bag{
		"host": "mail.example", "port": "587", "transport_security": "starttls", "auth_type": "plain", "user": "me", "password": " as typed ",
		"smtp_sender": "Alerts <alerts@example.org>", "recipients": `["a@example.org", "b@example.org", "a@example.org"]`,
	}
)

func changed(bag juju.Bag, pairs ...string) juju.Bag {
	bag = maps.Clone(bag)
	for pair := range slices.Chunk(pairs, 2) {
		bag[pair[0]] = pair[1]
	}
	return bag
}

func assertFaults(t *testing.T, err error, faults ...string) {
	t.Helper()
	status, _ := errors.AsType[juju.Status](err)
	require.Equal(t, juju.StateBlocked, status.State, err)
	for _, fault := range faults {
		assert.Contains(t, status.Message, fault)
	}
}

func TestOAuthAnswer(t *testing.T) {
	ca, err := pki.NewCA("private", time.Now())
	require.NoError(t, err)
	windows := "\ufeff# Issuer: O=Example, CN=private\r\n" + strings.ReplaceAll(ca.CertPEM(), "\n", "\r\n")
	list, _ := json.Marshal([]string{windows, ca.CertPEM()})
	for _, chain := range []string{string(list), windows} {
		provider, err := ReadOAuth(nil, changed(oauthAnswer, "ca_chain", chain, "groups", "teams\n", "client_id", "c"))
		require.NoError(t, err)
		assert.Equal(t, OAuthProvider{
			Issuer: "https://id.example", JWKS: "https://id.example/keys", ClientID: "c", GroupsClaim: "teams", CAChain: ca.CertPEM(),
		}, *provider)
	}
	_, err = ReadOAuth(nil, changed(oauthAnswer, "issuer_url", " ", "jwks_endpoint", "http://id.example/keys", "ca_chain", `["none"]`))
	assertFaults(t, err, "issuer_url is blank", "jwks_endpoint is not of the form https", "ca_chain is damaged")
}

func TestLDAPAnswer(t *testing.T) {
	directory, err := parseLDAP(changed(ldapAnswer, "ldaps_urls", `["ldaps://A.example", "ldaps://a.example:636/", "ldaps://10.0.0.1:3894"]`))
	require.NoError(t, err)
	assert.Equal(t, LDAPDirectory{Hosts: []string{"a.example:636", "10.0.0.1:3894"}, BindDN: "cn=a"}, *directory)

	directory, err = parseLDAP(changed(ldapAnswer, "ldaps_urls", "[]"))
	require.NoError(t, err)
	assert.Equal(t, LDAPDirectory{Hosts: []string{"ldap.example:3893"}, StartTLS: true, BindDN: "cn=a"}, *directory)

	_, err = parseLDAP(changed(ldapAnswer, "ldaps_urls", "", "starttls", "False"))
	assertFaults(t, err, "neither LDAPS nor StartTLS")
	_, err = parseLDAP(changed(ldapAnswer, "ldaps_urls", `["ldaps://me:hunter2@a", "ldaps://[::1]", "ldap://a", "ldaps://a:70000"]`, "auth_method", "sasl"))
	assertFaults(t, err, "item 1 of", "item 2 of ldaps_urls has an IPv6", "item 3 of", "item 4 of", "auth_method")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestJWTAnswer(t *testing.T) {
	encode := base64.StdEncoding.EncodeToString
	pkix := func(key any) []byte {
		der, err := x509.MarshalPKIXPublicKey(key)
		require.NoError(t, err)
		return der
	}
	armour := func(der []byte) string { return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})) }
	rsaKey := func(bits uint) *rsa.PublicKey {
		return &rsa.PublicKey{N: new(big.Int).Lsh(big.NewInt(1), bits-1), E: 65537}
	}
	curve, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	ec, strong, secret := pkix(curve.Public()), pkix(rsaKey(2048)), bytes.Repeat([]byte("k"), 32)

	for _, keys := range []string{
		armour(ec) + "," + armour(strong) + "," + encode(secret),
		"\ufeff" + strings.ReplaceAll(armour(ec)+armour(strong), "\n", "\r\n") + strings.TrimRight(encode(secret), "=") + "\n",
	} {
		given, err := parseJWT(juju.Bag{"roles-key": "roles", "required-audience": "a, b", "jwt-clock-skew-tolerance-seconds": "5"}, keys)
		require.NoError(t, err)
		assert.Equal(t, JWTConfiguration{
			SigningKeys: []string{encode(ec), encode(strong), encode(secret)}, RolesKey: "roles", Audiences: []string{"a", "b"}, ClockSkew: "5",
		}, *given)
		assert.NotContains(t, fmt.Sprint(given), encode(secret))
	}

	const wrongKind = "must be an RSA or EC PUBLIC KEY"
	for key, fault := range map[string]string{
		" ":                                     "signing-key is not set",
		"not base64!":                           wrongKind,
		encode([]byte("short")):                 "has 5 bytes",
		armour(pkix(rsaKey(1024))):              "has 1024 bits",
		armour(secret):                          wrongKind,
		encode([]byte(armour(ec))):              wrongKind,
		armour(pkix(ed25519.PublicKey(secret))): wrongKind,
		encode(x509.MarshalPKCS1PublicKey(rsaKey(2048))): wrongKind,
	} {
		_, err := parseJWT(juju.Bag{"jwt-header": "two words", "jwt-clock-skew-tolerance": "-1"}, key)
		assertFaults(t, err, fault, "jwt-header", "jwt-clock-skew-tolerance")
	}
}

func TestSMTPAnswer(t *testing.T) {
	server, err := parseSMTP(smtpAnswer)
	require.NoError(t, err)
	assert.Equal(t, SMTPServer{
		Host: "mail.example", Port: 587, Security: "starttls", User: "me", Password: " as typed ",
		Sender: "alerts@example.org", Recipients: []string{"a@example.org", "b@example.org"},
	}, *server)
	assert.Equal(t, "mail.example:587", fmt.Sprint(server))

	_, err = parseSMTP(changed(smtpAnswer, "host", "a b", "port", "0", "transport_security", "none", "password", "", "smtp_sender", "", "recipients", "a@b.c, d"))
	assertFaults(t, err, "host is", "port is", "both user and password", "a login needs transport_security", "smtp_sender", "item 2 of recipients")
}

func FuzzSignInBags(f *testing.F) {
	for _, bag := range []juju.Bag{oauthAnswer, ldapAnswer, smtpAnswer} {
		for key, value := range bag {
			f.Add(key, value)
		}
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		provider, oauthErr := ReadOAuth(nil, changed(oauthAnswer, key, value))
		_, ldapErr := parseLDAP(changed(ldapAnswer, key, value))
		_, smtpErr := parseSMTP(changed(smtpAnswer, key, value))
		_, jwtErr := parseJWT(juju.Bag{key: value}, value)
		for _, err := range []error{oauthErr, ldapErr, smtpErr, jwtErr} {
			if err != nil {
				assertFaults(t, err, "fix the provider: ")
			}
		}
		if provider != nil {
			assert.True(t, strings.HasPrefix(provider.JWKS, "https://"), provider.JWKS)
		}
	})
}
