//go:build integration

package e2e_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/rogpeppe/go-internal/testscript"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/workloads/ldapserver"
	"opensearch-charm/internal/testbench/workloads/oidcserver"
)

func init() {
	commands["providers"] = providersCommand
	commands["token"] = makeToken
	commands["whoami"] = whoami
}

// The directory's certificate has only the first of its addresses.
const directoryAddress, strangeAddress = "127.66.2.1", "127.66.2.2"

type providers struct {
	directory *ldapserver.Server
	issuer    *oidcserver.Server
}

// runningProviders holds the servers of each script. Scripts run one at a time.
var runningProviders = map[*testscript.TestScript]providers{}

// providersCommand drives slapd and an OpenID Connect server, which have one private CA:
//
//	providers start
//		$CA is that in base64. $ISSUER, $JWKS and $CLIENT_ID are the issuer's, and $LDAP, $LDAPS,
//		$BIND_DN, $BIND_PASSWORD and $USERS the directory's. $STRANGE_JWKS, $STRANGE_LDAP and
//		$STRANGE_LDAPS reach them by names that their certificate lacks. $KEY and $NEXT_KEY are HMAC secrets.
//	providers user NAME PASSWORD [GROUP]
//	providers hang|resume|stop
func providersCommand(ts *testscript.TestScript, args []string, _ io.Writer) error {
	p, started := runningProviders[ts]
	switch line := strings.Join(args, " "); {
	case line == "start":
		return startProviders(ts)
	case !started:
		return errors.New(`no providers: run "providers start" first`)
	case line == "hang", line == "resume":
		p.issuer.Hang.Store(line == "hang")
		return p.directory.Hang(line == "hang")
	case line == "stop":
		p.issuer.Stop()
		p.directory.Stop()
		return nil
	case len(args) == 3 && args[0] == "user":
		return p.directory.AddUser(args[1], args[2])
	case len(args) == 4 && args[0] == "user":
		return errors.Join(p.directory.AddUser(args[1], args[2]), p.directory.AddGroup(args[3], args[1]))
	}
	return errors.New("usage: providers start | user NAME PASSWORD [GROUP] | hang | resume | stop")
}

func startProviders(ts *testscript.TestScript) error {
	ca, err := pki.NewCA("private sign-in authority", time.Now())
	if err != nil {
		return err
	}
	addresses := []net.IP{net.ParseIP(directoryAddress), net.ParseIP("127.0.0.1")}
	pair, err := ca.Issue(pki.Request{CommonName: "providers", IPs: addresses, Server: true, Lifetime: 24 * time.Hour}, time.Now())
	if err != nil {
		return err
	}
	var p providers
	if p.directory, err = ldapserver.Start(ts.MkAbs(".ldap"), pair, directoryAddress, strangeAddress); err != nil {
		return err
	}
	ts.Defer(p.directory.Stop)
	if p.issuer, err = oidcserver.Start(pair, ca.CertPEM()); err != nil {
		return err
	}
	ts.Defer(p.issuer.Stop)
	runningProviders[ts] = p
	ts.Defer(func() { delete(runningProviders, ts) })
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for name, value := range map[string]string{
		"CA": encode(ca.CertPEM()), "ISSUER": p.issuer.Issuer(), "CLIENT_ID": p.issuer.ClientID,
		"LDAP": "ldap://" + directoryAddress + ldapserver.Port, "LDAPS": "ldaps://" + directoryAddress + ldapserver.TLSPort,
		"JWKS": p.issuer.JWKSEndpoint(), "STRANGE_JWKS": strings.Replace(p.issuer.JWKSEndpoint(), "127.0.0.1", "localhost", 1),
		"STRANGE_LDAP": "ldap://" + strangeAddress + ldapserver.Port, "STRANGE_LDAPS": "ldaps://" + strangeAddress + ldapserver.TLSPort,
		"BIND_DN": ldapserver.BindDN, "BIND_PASSWORD": ldapserver.BindPassword, "USERS": ldapserver.Users,
		"KEY": encode(rand.Text() + rand.Text()), "NEXT_KEY": encode(rand.Text() + rand.Text()),
	} {
		ts.Setenv(name, value)
	}
	return nil
}

// makeToken is "token VAR oidc|KEY [-FAULT] SUBJECT [GROUP...]". A good token of oidc comes
// from the server. With -sound it is made here, as are those with the faults
// -expired, -unsigned, -wrong-key, -wrong-audience and -wrong-issuer.
func makeToken(ts *testscript.TestScript, args []string, _ io.Writer) error {
	fault := ""
	if len(args) > 2 && strings.HasPrefix(args[2], "-") {
		fault, args = args[2], slices.Concat(args[:2], args[3:])
	}
	if len(args) < 3 {
		return errors.New("usage: token VAR oidc|KEY [-FAULT] SUBJECT [GROUP...]")
	}
	issuer, subject, groups := runningProviders[ts].issuer, args[2], append([]string{}, args[3:]...)
	var text string
	var err error
	switch {
	case args[1] == "oidc" && fault == "":
		text, err = issuer.SignIn(subject, groups...)
	case args[1] == "oidc":
		token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{"iss": issuer.Issuer(), "aud": "opensearch", "sub": subject, "groups": groups})
		token.Header["kid"], _ = issuer.Keypair.KeyID()
		text, err = sign(token, issuer.Keypair.PrivateKey, fault)
	default:
		key, _ := base64.StdEncoding.DecodeString(args[1])
		text, err = sign(jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"iss": "tests", "aud": "search", "sub": subject, "roles": groups}), key, fault)
	}
	ts.Setenv(args[0], text)
	return err
}

func sign(token *jwt.Token, key any, fault string) (_ string, err error) {
	claims := token.Claims.(jwt.MapClaims)
	claims["exp"] = time.Now().Add(time.Hour).Unix()
	switch fault {
	case "", "-sound":
	case "-expired":
		claims["exp"] = time.Now().Add(-time.Hour).Unix()
	case "-wrong-audience":
		claims["aud"] = "another"
	case "-wrong-issuer":
		claims["iss"] = "another"
	case "-unsigned":
		token.Method, token.Header["alg"], key = jwt.SigningMethodNone, "none", jwt.UnsafeAllowNoneSignatureType
	case "-wrong-key":
		if key = []byte(rand.Text() + rand.Text()); token.Method == jwt.SigningMethodRS256 {
			key, err = rsa.GenerateKey(rand.Reader, 2048)
		}
	default:
		err = fmt.Errorf("unknown fault %s", fault)
	}
	if err != nil {
		return "", err
	}
	return token.SignedString(key)
}

// whoami is "whoami UNIT USER:PASSWORD|TOKEN...". For each it prints a line with the name and
// the roles that the node gives it, or with the HTTP status of a refusal.
func whoami(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	if len(args) < 2 {
		return errors.New("usage: whoami UNIT LOGIN [LOGIN...], each USER:PASSWORD or a token")
	}
	app, address, err := sessionOf(ts).locate(args[0])
	if err != nil {
		return err
	}
	admin, err := sessionOf(ts).login(app, false)
	if err != nil {
		return err
	}
	defer admin.client.CloseIdleConnections()
	for _, credentials := range args[1:] {
		line, err := askWhoami(admin.client, address, credentials)
		if err != nil {
			return err
		}
		fmt.Fprintln(stdout, line)
	}
	return nil
}

func askWhoami(client *http.Client, address, credentials string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, "https://"+address+":9200/_plugins/_security/authinfo", nil)
	if err != nil {
		return "", err
	}
	if user, password, isLogin := strings.Cut(credentials, ":"); isLogin {
		request.SetBasicAuth(user, password)
	} else {
		request.Header.Set("Authorization", "Bearer "+credentials)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Sprint(response.StatusCode), nil
	}
	var info struct {
		Name  string `json:"user_name"`
		Roles []string
	}
	err = json.NewDecoder(response.Body).Decode(&info)
	return fmt.Sprintf("%s has (%s)", info.Name, strings.Join(slices.Sorted(slices.Values(info.Roles)), " ")), err
}
