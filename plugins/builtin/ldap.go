package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	goldap "github.com/go-ldap/ldap/v3"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/plugins/builtin/internal/probe"
	"opensearch-charm/relations"
)

const (
	ldapEndpoint   = "ldap"
	ldapCAEndpoint = "ldap-certificate-transfer"
)

func init() {
	plugins.Register(ldap{plugins.FromRequest(ldapEndpoint, relations.LDAPRequest, relations.ReadLDAP)})
}

// ldap lets in the users of a directory, with their groups as backend roles.
type ldap struct {
	plugins.DataProvider[relations.LDAPDirectory]
}

var (
	_ plugins.Caller = ldap{}
	_ plugins.Mender = ldap{}
)

func (ldap) Info() plugins.Info {
	return plugins.Info{
		Name:        "ldap",
		Description: "Signs in the users of the directory that is related on ldap.",
		OnByDefault: true,
		Endpoint:    ldapEndpoint,
		CharmOptions: map[string]string{
			"ldap_user_base": "ou=users,dc=glauth,dc=com", "ldap_user_search": "(cn={0})", "ldap_user_rolename": "memberOf", "ldap_role_name_attr": "ou",
		},
	}
}

func (l ldap) Handlers(client *juju.Client, configure relations.Callback) []relations.Handler {
	return append(l.DataProvider.Handlers(client, configure), relations.NewCertificateTransfer(client, ldapCAEndpoint, configure))
}

// directory returns the provider's directory, with the CAs that may vouch for it, or nil.
func (l ldap) directory(in plugins.Input) (*probe.Directory, error) {
	if !in.Enabled {
		return nil, nil
	}
	given, err := l.Data(in)
	if given == nil {
		return nil, err
	}
	own, ownErr := receivedCAs(in, ldapCAEndpoint)
	received, err := receivedCAs(in, caEndpoint)
	if err := errors.Join(ownErr, err); err != nil {
		return nil, err
	}
	// A node has no public CAs for a directory.
	if own+received == "" {
		return nil, juju.Blocked("the directory's CA is not known: integrate its provider on %s", ldapCAEndpoint).UntilEvent()
	}
	return &probe.Directory{LDAPDirectory: *given, CAs: pki.Bundle(own, received), CAEndpoint: ldapCAEndpoint}, nil
}

var attributeName = regexp.MustCompile(`^[A-Za-z0-9][\w.;-]*$`)

// readOptions gives the directory its search, and returns the attributes that
// list a user's groups and name a group.
func (l ldap) readOptions(in plugins.Input, d *probe.Directory) (groups, groupName string, _ error) {
	options := l.Info().CharmOptions
	for name, standard := range options {
		text, err := in.CharmOption(name)
		if err != nil {
			return "", "", err
		}
		options[name] = cmp.Or(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), standard)
	}
	d.UserBase, d.UserSearch = options["ldap_user_base"], options["ldap_user_search"]
	groups, groupName = options["ldap_user_rolename"], options["ldap_role_name_attr"]
	if !strings.HasPrefix(d.UserSearch, "(") {
		d.UserSearch = "(" + d.UserSearch + ")"
	}
	var faults []error
	mistake := func(option, fix string) {
		faults = append(faults, juju.Blocked("fix the %s option: %s", option, fix).UntilEvent())
	}
	if _, err := goldap.ParseDN(d.UserBase); err != nil {
		mistake("ldap_user_base", "give a DN, such as ou=users,dc=example,dc=org")
	}
	if _, err := goldap.CompileFilter(d.Filter()); err != nil || !strings.Contains(d.UserSearch, "{0}") {
		mistake("ldap_user_search", "give a filter with {0} for the login, such as (uid={0})")
	}
	if slices.ContainsFunc(strings.Split(groups, ","), func(name string) bool { return !attributeName.MatchString(strings.TrimSpace(name)) }) {
		mistake("ldap_user_rolename", "give names of attributes, such as memberOf")
	}
	if !attributeName.MatchString(groupName) {
		mistake("ldap_role_name_attr", "give the name of an attribute, such as cn")
	}
	return groups, groupName, errors.Join(faults...)
}

// ldapConfig has no username_attribute, so a user's name is the entry's DN. No internal
// user has such a name, in whatever case the directory takes a login, and a node both
// maps and caches roles by name alone.
type ldapConfig struct {
	clientTLS
	Hosts           []string `json:"hosts"`
	BindDN          string   `json:"bind_dn"`
	ConnectTimeout  int64    `json:"connect_timeout"`
	ResponseTimeout int64    `json:"response_timeout"`
	// FollowReferrals would send the password to a server that the provider has not named.
	FollowReferrals bool   `json:"follow_referrals"`
	UserBase        string `json:"userbase"`
	UserSearch      string `json:"usersearch"`

	Groups     string `json:"userrolename,omitempty"`
	GroupName  string `json:"rolename,omitempty"`
	RoleBase   string `json:"rolebase,omitempty"`
	RoleSearch string `json:"rolesearch,omitempty"`
}

func (l ldap) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	d, err := l.directory(in)
	if d == nil {
		return closed(err)
	}
	groups, groupName, err := l.readOptions(in, d)
	if err != nil {
		return plugins.Diff{}, err
	}
	config := ldapConfig{
		clientTLS: trusting(d.CAs), Hosts: d.Hosts, BindDN: d.BindDN, UserBase: d.UserBase, UserSearch: d.UserSearch,
		ConnectTimeout: probe.Patience.Milliseconds(), ResponseTimeout: probe.Patience.Milliseconds(),
	}
	config.TLS, config.StartTLS = !d.StartTLS, d.StartTLS
	silent := lastFinding(in).Silent
	answering := slices.DeleteFunc(slices.Clone(d.Hosts), func(host string) bool { return slices.Contains(silent, host) })
	if len(answering) > 0 {
		config.Hosts = answering
	}
	login, err := domain{
		Enabled: len(answering) > 0, Order: ldapOrder, Authenticator: &authenticator{Type: "basic"}, Authentication: &backend{"ldap", config},
	}.object(ldapEndpoint, map[string][]byte{"/authentication_backend/config/password": []byte(d.BindPassword)})
	if err != nil {
		return plugins.Diff{}, err
	}

	// A user of the directory is found by DN, so a search could only lend an entry's groups
	// to a token of that name. The search for roles cannot be turned off: OpenSearch 3
	// then opens no connection, and fails to read the names of the groups.
	const nothing = "(&(cn=none)(!(cn=none)))"
	config.UserSearch, config.RoleBase, config.RoleSearch, config.Groups, config.GroupName = nothing, d.UserBase, nothing, groups, groupName
	roles, err := domain{Enabled: len(answering) > 0, Authorization: &backend{"ldap", config}}.
		object(ldapEndpoint, map[string][]byte{"/authorization_backend/config/password": []byte(d.BindPassword)})
	return plugins.Diff{Objects: map[plugins.ObjectID]*plugins.Object{
		{Kind: object.AuthcDomains, Name: "juju_ldap"}: login, {Kind: object.AuthzDomains, Name: "juju_ldap"}: roles,
	}}, err
}

func (l ldap) Call(ctx context.Context, in plugins.Input, c plugins.Cluster) error {
	d, err := l.directory(in)
	if d == nil {
		return unwatch(c, err)
	}
	if _, _, err := l.readOptions(in, d); err != nil {
		// Diff has told of it.
		return nil
	}
	err = watch(in, c, stored.Digest(d.Hosts, d.StartTLS, d.BindDN, d.CAs, d.UserBase, d.UserSearch), func(last finding) (found finding) {
		results := make([]probe.Result, len(d.Hosts))
		var probes sync.WaitGroup
		for i, host := range d.Hosts {
			probes.Go(func() { results[i] = d.Probe(ctx, host, slices.Contains(last.Silent, host)) })
		}
		probes.Wait()
		var failing []string
		for i, host := range d.Hosts {
			if found.note(in, host, results[i]); results[i].Fault.Message != "" {
				failing = append(failing, host)
			}
		}
		if len(failing) > 0 && len(failing) < len(d.Hosts) {
			found.State, found.Message = juju.StateActive, "some servers fail: see juju debug-log, for "+strings.Join(failing, ", ")
		}
		return found
	})
	if err != nil {
		return err
	}
	return warnOfSharedRoles(ctx, in, c)
}

// warnOfSharedRoles names the internal users whose backend roles a token of their name would
// get. While it has a directory, a node caches those by name, however a user has signed in.
func warnOfSharedRoles(ctx context.Context, in plugins.Input, c plugins.Cluster) error {
	issuers, oauthErr := in.Juju.Relations(oauthEndpoint)
	signers, err := in.Juju.Relations(jwtEndpoint)
	if err := errors.Join(oauthErr, err); err != nil || len(issuers)+len(signers) == 0 {
		return err
	}
	var users map[string]struct {
		BackendRoles []string `json:"backend_roles"`
	}
	if err := c.Do(ctx, http.MethodGet, "/_plugins/_security/api/internalusers", nil, &users); err != nil {
		return fmt.Errorf("cannot list users: %w", err)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(users)), func(name string) bool { return len(users[name].BackendRoles) == 0 })
	if len(names) == 0 {
		return nil
	}
	return juju.Blocked("a token could get its namesake's backend_roles: use opendistro_security_roles instead, for %s", cluster.Some(names))
}

func (l ldap) Mend(ctx context.Context, in plugins.Input, c plugins.Cluster) error {
	return l.Call(ctx, in, c)
}
