package opensearch

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/fake/search"
	fake "opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
	"opensearch-charm/internal/truststore"
)

const (
	jwtDomain   = "authc/juju_jwt"
	oauthDomain = "authc/juju_oauth"
	ldapDomain  = "authc/juju_ldap"
	ldapGroups  = "authz/juju_ldap"
)

// provide relates a new application, which provides an interface, to an endpoint.
func (r rig) provide(app, endpoint, iface, name string) otherSide {
	r.t.Helper()
	metadata := "{name: other, summary: s, description: d, provides: {out: {interface: " + iface + "}}}"
	r.Must(r.Model.Deploy(name, fake.Must(model.ReadCharm(fstest.MapFS{"metadata.yaml": {Data: []byte(metadata)}})), model.DeployOptions{}))
	id := fake.Must(r.Model.Integrate(app+":"+endpoint, name))
	r.Until(name+" has joined", func() bool { return !r.Model.Unit(name + "/0").Busy })
	return otherSide{r, name, id}
}

// share publishes a new secret under a key, and returns it.
func (s otherSide) share(key, content string) (uri string) {
	uri = s.tool("secret-add", content)
	s.tool("secret-grant", "-r", strconv.Itoa(s.relation), uri)
	s.publish(key, uri)
	return uri
}

func signingKey(word string) string {
	return base64.StdEncoding.EncodeToString([]byte(strings.Repeat(word, 32)))
}

func (r rig) relateJWT(app, key string) (signer otherSide, secret string) {
	r.Canary(key)
	signer = r.provide(app, "jwt-configuration", "jwt", "signer-for-"+app)
	secret = signer.share("secret-extra", "signing-key="+key)
	signer.publish("roles-key", "roles")
	return signer, secret
}

func (r rig) relateCA(endpoint, name, ca string) otherSide {
	provider := r.provide(sim.App, endpoint, "certificate_transfer", name)
	provider.publish("certificates", string(fake.Must(json.Marshal([]string{ca}))))
	return provider
}

// relateDirectory relates a directory that drops each connection.
func (r rig) relateDirectory() otherSide {
	listener := fake.Must(net.Listen("tcp", "127.0.0.1:0"))
	r.t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	r.Canary("bind-password")
	directory := r.provide(sim.App, "ldap", "ldap", "directory")
	directory.share("bind_password_secret", "password=bind-password")
	directory.publish("ldaps_urls", `["ldaps://`+listener.Addr().String()+`"]`, "bind_dn", "cn=reader")
	return directory
}

func (r rig) assertDomains(paths ...string) {
	r.t.Helper()
	assert.ElementsMatch(r.t, paths, slices.Collect(maps.Keys(r.Cluster().Domains)))
}

func TestJWTFollowsItsProvider(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 2)
	r.Cluster().Domains["authc/by_hand"] = `{"password":"theirs"}`
	signer, secret := r.relateJWT(sim.App, signingKey("a"))
	r.settle()
	r.requireActive()
	assert.Contains(t, r.Cluster().Domains[jwtDomain], signingKey("a"))

	signer.tool("secret-set", secret, "signing-key="+signingKey("b"))
	r.settle()
	assert.Contains(t, r.Cluster().Domains[jwtDomain], signingKey("b"))

	delete(r.Cluster().Domains, jwtDomain)
	r.Leader().RepeatHook()
	r.assertDomains("authc/by_hand", jwtDomain)

	// The last good key may be the one that has leaked.
	signer.tool("secret-set", secret, "signing-key=weak")
	r.settle()
	assert.Regexp(t, `^blocked: \(jwt\) fix the provider: signing key 1 has 3 bytes`, r.Leader().Status())
	assert.Equal(t, map[string]string{"authc/by_hand": `{"password":"theirs"}`}, r.Cluster().Domains)

	signer.tool("secret-set", secret, "signing-key="+signingKey("c"))
	r.settle()
	r.requireActive()
	r.assertDomains("authc/by_hand", jwtDomain)
	r.configure("plugins", "jwt: false")
	r.assertDomains("authc/by_hand")
	r.assertStarts(1, 1)
}

func TestNothingKeepsAWayInOpenOnceItsRelationHasGone(t *testing.T) {
	t.Parallel()
	for name, hinder := range map[string]func(rig){
		"an unreadable option":      func(r rig) { r.Config("plugins", "[") },
		"an unknown option":         func(r rig) { r.Config("plugins", "jwt: {what: 1}") },
		"a bad mapping":             func(r rig) { r.Config("roles_mapping", "{") },
		"a setting that forbids it": func(r rig) { r.Config("settings", "plugins.security.restapi.admin.enabled: false") },
		"the other setting, off": func(r rig) {
			r.Config("settings", "plugins.security.unsupported.restapi.allow_securityconfig_modification: false")
		},
		"a write that fails": func(r rig) {
			r.failing("/roles/stuck")
			r.Config("objects", "roles: {stuck: {}}")
		},
		"red health": func(r rig) {
			r.Cluster().Create(search.Index{Name: "lost", Shards: 4})
			r.Settle()
			r.Unit(2).Held = true
			r.Unit(2).KillContainer()
			r.Until("health is red", func() bool { return r.Cluster() != nil && r.Cluster().Health().Status == "red" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", 3)
			signer, _ := r.relateJWT(sim.App, signingKey("a"))
			r.Settle()
			hinder(r)
			r.Run(5 * time.Minute)
			r.assertDomains(jwtDomain)
			signer.remove()
			r.Run(time.Minute)
			r.assertDomains()
		})
	}
}

func TestUpstreamsSettingStandsInForTheCharms(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "settings", "plugins.security.unsupported.restapi.allow_securityconfig_modification: true")
	assert.Regexp(t, `allow_securityconfig_modification"?: "?true`, r.Unit(0).File("opensearch.yml"))
	assert.NotContains(t, r.Unit(0).File("opensearch.yml"), "restapi.admin.enabled")
}

func TestAKeyEndsWhileThePluginsOptionIsUnreadable(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1)
	signer, secret := r.relateJWT(sim.App, signingKey("a"))
	r.settle()
	r.configure("plugins", "[")
	signer.tool("secret-set", secret, "signing-key="+signingKey("b"))
	r.settle()
	assert.Contains(t, r.Cluster().Domains[jwtDomain], signingKey("b"))
	signer.tool("secret-set", secret, "signing-key=weak")
	r.settle()
	r.assertDomains()
}

func TestAGroupNamedAdminGetsNothing(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1)
	c := r.Cluster()
	c.RoleMappings["all_access"] = json.RawMessage(`{"backend_roles":["admin","owners"],"users":["alice"]}`)
	c.Users["boss"] = search.User{BackendRoles: []string{"admin"}}
	r.relateJWT(sim.App, signingKey("a"))
	r.settle()
	r.assertStatus(`^blocked: .*put all_access in opendistro_security_roles of boss`)
	r.assertDomains()
	assert.Contains(t, string(c.RoleMappings["all_access"]), `"admin"`)

	c.Users["boss"] = search.User{BackendRoles: []string{"admin"}, Roles: []string{"all_access"}}
	r.Run(10 * time.Minute)
	r.requireActive()
	r.assertDomains(jwtDomain)
	assert.JSONEq(t, `{"backend_roles":["owners"],"users":["alice"]}`, string(c.RoleMappings["all_access"]))
}

func TestStatusNamesUsersWhoseRightsATokenCouldGet(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1)
	r.relateJWT(sim.App, signingKey("a"))
	r.settle()
	r.Config("objects", "{users: {grafana: {}}, roles: {r: {}}, role_mappings: {r: {users: [grafana, bob]}}}")
	r.Settle()
	r.assertStatus(`^blocked: \(jwt\) a token could get its namesake's mapped roles: .* for grafana$`)
	r.configure("objects", "users: {grafana: {backend_roles: [readall]}}")
	r.requireActive()

	// This one fails.
	r.relateDirectory()
	r.relateCA("ldap-certificate-transfer", "ca", fake.Must(pki.NewCA("private", r.Now())).CertPEM())
	r.settle()
	r.assertStatus(`^blocked: \(jwt\) a token could get its namesake's backend_roles: .* for grafana`)
}

func TestAWayInOpensAndClosesDuringAnUpgrade(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.begin()
	signer, _ := r.relateJWT(sim.App, signingKey("a"))
	r.Settle()
	r.assertDomains(jwtDomain)
	signer.remove()
	r.Settle()
	r.assertDomains()
	r.assertStatus(pausedStatus)
}

func TestOAuthNamesTheProvidersFault(t *testing.T) {
	t.Parallel()
	var broken, plain atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if plain.Load() {
			http.Redirect(w, request, "http://"+request.Host, http.StatusFound)
			return
		}
		if broken.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = io.WriteString(w, `{"keys": [{"kty": "RSA"}]}`)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	r := deployed(t, "2.19", 1, "plugins", "oauth.audiences: dashboards")
	issuer := r.provide(sim.App, "oauth", "oauth", "issuer")
	r.settle()
	r.assertStatus(`^waiting: \(oauth\) waiting for the provider's data`)
	assert.Equal(t, `["opensearch"]`, issuer.answer()["audience"])
	issuer.publish("issuer_url", server.URL, "jwks_endpoint", server.URL, "client_id", "ours", "jwt_access_token", "True")
	r.settle()
	r.assertStatus(`^blocked: \(oauth\) the provider's CA is not trusted: integrate it on receive-ca-cert`)

	issuer.publish("ca_chain", string(fake.Must(json.Marshal([]string{ca}))))
	r.settle()
	r.requireActive()
	written := r.Cluster().Domains[oauthDomain]
	assert.Contains(t, written, `"required_audience":["opensearch","ours","dashboards"]`)
	assert.Contains(t, written, `"verify_hostnames":true`)

	// Juju tells of neither. A rewrite would make the nodes forget the keys.
	broken.Store(true)
	r.Run(3 * time.Minute)
	r.assertStatus(`^waiting: \(oauth\) the provider gives no keys: .* answers 502`)
	assert.Equal(t, written, r.Cluster().Domains[oauthDomain])
	broken.Store(false)
	r.Run(3 * time.Minute)
	r.requireActive()

	plain.Store(true)
	r.Run(3 * time.Minute)
	r.assertStatus(`^blocked: \(oauth\) fix the provider: jwks_endpoint redirects to plain HTTP`)
	assert.Contains(t, r.Cluster().Domains[oauthDomain], `"http_enabled":false`)
	plain.Store(false)
	r.Run(3 * time.Minute)
	r.requireActive()
	assert.Equal(t, written, r.Cluster().Domains[oauthDomain])

	issuer.publish("jwks_endpoint", strings.Replace(server.URL, "https", "http", 1))
	r.settle()
	r.assertStatus(`^blocked: \(oauth\) fix the provider: jwks_endpoint`)
	r.assertDomains()
	r.assertStarts(1)
}

func TestLDAPLeavesInternalUsersAlone(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1)
	directory := r.relateDirectory()
	r.settle()
	assert.Equal(t, sim.App, directory.answer()["user"])
	r.assertStatus(`^blocked: \(ldap\) the directory's CA is not known`)
	r.assertDomains()

	r.relateCA("ldap-certificate-transfer", "ca", fake.Must(pki.NewCA("private", r.Now())).CertPEM())
	r.configure("objects", "users: {grafana: {}}")
	r.Cluster().Users["by*hand"] = search.User{}
	r.Run(3 * time.Minute)
	r.assertStatus(`^waiting: \(ldap\) the provider fails`)
	assert.Contains(t, r.Cluster().Domains[ldapGroups],
		`"skip_users":["/(?i)\\Qopensearch-client_\\E.*/","/(?i)\\Qadmin\\E/","/(?i)\\Qby*hand\\E/","/(?i)\\Qgrafana\\E/","/(?i)\\Qkibanaserver\\E/"]`)
	written := r.Cluster().Domains[ldapDomain]
	assert.Contains(t, written, `"password":"bind-password"`)

	r.configure("ldap_user_search", "(uid=alice)", "ldap_user_base", "users")
	r.assertStatus(`^blocked: \(ldap\) fix the ldap_user_base option: .*\+1 more`)
	assert.Equal(t, written, r.Cluster().Domains[ldapDomain])
	directory.publish("bind_dn", "cn=next")
	r.settle()
	assert.Equal(t, strings.Replace(written, "cn=reader", "cn=next", 1), r.Cluster().Domains[ldapDomain])
	assert.Contains(t, fmt.Sprint(r.action(r.Leader(), "status-detail", nil)), "the provider fails")
	r.configure("ldap_user_search", " uid={0}\r\n", "ldap_user_base", "dc=example")
	assert.Contains(t, r.Cluster().Domains[ldapDomain], `(uid={0})(!(uid=opensearch-client_*))(!(uid=admin))(!(uid=by\\2ahand))(!(uid=grafana))(!(uid=kibanaserver)))"`)

	r.configure("ldap_user_base", "users")
	directory.remove()
	r.settle()
	r.requireActive()
	r.assertDomains()
	r.assertStarts(1)
}

func TestReceivedCAsAreTrustedUntilTheyGo(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1)
	trusted := func() (names []string) {
		for _, certificate := range fake.Must(truststore.Read([]byte(r.Unit(0).File("charm/truststore.p12")))) {
			names = append(names, certificate.Subject.CommonName)
		}
		return names
	}
	current := r.relateCA("receive-ca-cert", "current", fake.Must(pki.NewCA("current", r.Now())).CertPEM())
	old := r.provide(sim.App, "receive-ca-cert", "certificate_transfer", "old")
	old.tool("relation-set", "-r", strconv.Itoa(old.relation), "ca="+string(fake.Must(json.Marshal(fake.Must(pki.NewCA("old", r.Now())).CertPEM()))))
	damaged := r.relateCA("receive-ca-cert", "damaged", "-----BEGIN CERTIFICATE-----")
	r.settle()
	r.assertStatus(`^blocked: \(receive-ca-cert\) fix the provider: certificates is damaged`)
	assert.ElementsMatch(t, []string{"A public root", "current", "old"}, trusted())
	assert.Equal(t, "1", current.answer()["version"])

	damaged.remove()
	current.remove()
	r.settle()
	r.requireActive()
	assert.ElementsMatch(t, []string{"A public root", "old"}, trusted())
	r.assertStarts(1)
}

func TestSignInBelongsToTheMain(t *testing.T) {
	f := newFleet(t).usual(1)
	f.relateJWT("main", signingKey("a"))
	f.set("failover", "roles_mapping", "bob: readall")
	f.requireActive()
	assert.Contains(t, f.Cluster().Domains[jwtDomain], signingKey("a"))

	f.set("data", "ldap_user_base", "dc=example")
	f.assertLeader("data", `^blocked: .*ldap_user_base is for the whole cluster`)
	f.relateJWT("data", signingKey("b"))
	f.settle()
	f.assertLeader("data", `^blocked: \(jwt-configuration\) this relation is for the whole cluster`)
	assert.Contains(t, f.Cluster().Domains[jwtDomain], signingKey("a"))
	assert.Empty(t, f.restarted())
}

func TestFailoverTakesSignInOver(t *testing.T) {
	f := newFleet(t).usual(1)
	f.relateJWT("main", signingKey("a"))
	f.settle()
	f.remove("main")
	f.settle()
	f.assertLeader("failover", `^active: .*keeping what the former main declared.*jwt`)
	assert.Contains(t, f.Cluster().Domains[jwtDomain], signingKey("a"))
	signer, secret := f.relateJWT("failover", "weak-key")
	f.settle()
	f.assertLeader("failover", `^blocked: \(jwt\) fix the provider`)
	f.assertDomains()
	signer.tool("secret-set", secret, "signing-key="+signingKey("b"))
	f.settle()
	assert.Contains(t, f.Cluster().Domains[jwtDomain], signingKey("b"))
	f.set("failover", "plugins", "jwt: false")
	f.assertDomains()
}

func (r rig) relateMail(name string) (mail otherSide, secret string) {
	r.Canary("mail-password")
	mail = r.provide(sim.App, "smtp", "smtp", name)
	secret = mail.share("password_id", "password=mail-password")
	mail.publish("host", "mail.example.org", "port", "587", "transport_security", "starttls", "auth_type", "plain", "user", "alerts",
		"smtp_sender", "alerts@example.org", "recipients", `["ops@example.org"]`)
	return mail, secret
}

func TestSMTPGivesEachRelationAChannel(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Images["full"] = sim.Image{Version: "3.5.0", Plugins: []string{search.KNN, search.Security, search.Notifications, search.NotificationsCore}}
	r.Deploy("full", model.DeployOptions{Units: 2})
	r.settle()
	mail, secret := r.relateMail("mail")
	other, _ := r.relateMail("other")
	r.settle()
	r.requireActive()
	configs, prefix := r.Cluster().Notifications, "smtp-"+strconv.Itoa(mail.relation)+"_"
	require.Len(t, configs, 6)
	assert.JSONEq(t, `{"host": "mail.example.org", "port": 587, "method": "start_tls", "from_address": "alerts@example.org"}`,
		string(fake.Must(json.Marshal(configs[prefix+"smtp-account"].Account))))
	assert.Equal(t, []string{prefix + "recipients"}, configs[prefix+"email-channel"].Email.Groups)
	password := "opensearch.notifications.core.email." + configs[prefix+"smtp-account"].Name + ".password"
	r.assertSecret(password, "mail-password")

	muted := configs[prefix+"email-channel"]
	muted.Enabled = false
	configs[prefix+"email-channel"] = muted
	mail.tool("secret-set", secret, "password=next")
	mail.publish("recipients", `["new@example.org"]`)
	other.publish("port", "many")
	r.settle()
	assert.Regexp(t, `^blocked: \(smtp\) fix the provider: port`, r.Leader().Status())
	r.assertSecret(password, "next")
	require.Len(t, configs, 3)
	assert.Equal(t, "new@example.org", configs[prefix+"recipients"].Group.Recipients[0].Address)
	assert.False(t, configs[prefix+"email-channel"].Enabled)

	mail.remove()
	r.settle()
	assert.Empty(t, configs)
	r.assertSecret(password, "")

	other.publish("port", "25")
	r.settle()
	r.requireActive()
	assert.Len(t, configs, 3)
	other.remove()
	r.settle()
	assert.Empty(t, configs)
	r.assertStarts(1, 1)
}

func TestSMTPNamesWhatTheImageLacks(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1)
	r.relateMail("mail")
	r.settle()
	r.assertStatus(`^blocked: \(smtp\) the image lacks opensearch-notifications: `)
	assert.Empty(t, r.effects("keystore"))
}

func TestRolesMappingChangesOnlyItsOwnEntries(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "objects", "roles: {reader: {}}", "roles_mapping", `{"alice": "reader", "bob": "reader"}`)
	mapping := func() string { return string(fake.Must(json.Marshal(r.Cluster().RoleMappings["reader"]))) }
	assert.Contains(t, mapping(), `"users":["alice","bob"]`)
	r.Cluster().RoleMappings["reader"] = json.RawMessage(strings.Replace(mapping(), `"bob"`, `"bob","by-hand"`, 1))

	r.configure("roles_mapping", `{"alice": "reader",`)
	r.assertStatus(`^blocked: \(roles-mapping\) fix the roles_mapping option: line 1`)
	assert.Contains(t, mapping(), `"users":["alice","bob","by-hand"]`)
	r.configure("roles_mapping", "{}")
	r.requireActive()
	assert.Contains(t, mapping(), `"users":["by-hand"]`)
}
