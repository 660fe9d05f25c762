package builtin

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	goldap "github.com/go-ldap/ldap/v3"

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

// readOptions gives the directory its search, and returns the options in force. While
// they have mistakes those are the last good ones, or nil, so that the provider is still followed.
func (l ldap) readOptions(in plugins.Input, d *probe.Directory) (map[string]string, error) {
	options := l.Info().CharmOptions
	for name, standard := range options {
		text, err := in.CharmOption(name)
		if err != nil {
			return nil, err
		}
		options[name] = cmp.Or(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), standard)
	}
	if search := options["ldap_user_search"]; !strings.HasPrefix(search, "(") {
		options["ldap_user_search"] = "(" + search + ")"
	}
	mistakes := checkLDAPOptions(options)
	if mistakes != nil {
		options = lastFinding(in).Options
	}
	d.UserBase, d.UserSearch = options["ldap_user_base"], options["ldap_user_search"]
	return options, mistakes
}

func checkLDAPOptions(options map[string]string) error {
	d := probe.Directory{UserBase: options["ldap_user_base"], UserSearch: options["ldap_user_search"]}
	groups, groupName := options["ldap_user_rolename"], options["ldap_role_name_attr"]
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
	return errors.Join(faults...)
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
	options, err := l.readOptions(in, d)
	if options == nil {
		return closed(err)
	}
	groups, groupName := options["ldap_user_rolename"], options["ldap_role_name_attr"]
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
	options, mistakes := l.readOptions(in, d)
	if options == nil {
		return mistakes
	}
	err = watch(in, c, stored.Digest(d.Hosts, d.StartTLS, d.BindDN, d.CAs, options), func(last finding) finding {
		found := finding{Options: options}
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
	return errors.Join(mistakes, err)
}

func (l ldap) Mend(ctx context.Context, in plugins.Input, c plugins.Cluster) error {
	return l.Call(ctx, in, c)
}
