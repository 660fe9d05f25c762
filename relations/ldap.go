package relations

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/juju"
)

// LDAPDirectory is what a provider of the ldap interface offers over TLS.
type LDAPDirectory struct {
	// Hosts are of the form host:port. They take LDAPS, or with StartTLS that.
	Hosts                []string
	StartTLS             bool
	BindDN, BindPassword string
}

// String keeps the password out of formatted messages.
func (d LDAPDirectory) String() string { return strings.Join(d.Hosts, ", ") }

// LDAPRequest asks for an account that is named after the application and its model.
func LDAPRequest(client *juju.Client) Request {
	return Request{Send: juju.Bag{"user": client.Unit.App(), "group": client.Model}, Need: []string{"bind_dn", "bind_password_secret"}}
}

// ReadLDAP reads a complete answer. The error for a wrong one is a juju.Status.
func ReadLDAP(client *juju.Client, bag juju.Bag) (*LDAPDirectory, error) {
	directory, err := parseLDAP(bag)
	if err != nil {
		return nil, err
	}
	if directory.BindPassword, err = providerSecret(client, bag["bind_password_secret"], "password"); err != nil {
		return nil, err
	}
	return directory, nil
}

func parseLDAP(bag juju.Bag) (*LDAPDirectory, error) {
	r := bagReader{bag: bag}
	d := LDAPDirectory{BindDN: r.text("bind_dn")}
	key, scheme, port := "ldaps_urls", "ldaps", "636"
	urls := r.list(key)
	if len(urls) == 0 && r.flag("starttls") {
		key, scheme, port, d.StartTLS = "urls", "ldap", "389", true
		urls = r.list(key)
	}
	if len(urls) == 0 {
		r.faultf("it offers neither LDAPS nor StartTLS, and passwords need one")
	}
	for i, text := range urls {
		// The text is not quoted, since it may hold a password.
		u, err := url.Parse(text)
		if err == nil {
			_, err = strconv.ParseUint(cmp.Or(u.Port(), port), 10, 16)
		}
		switch {
		case err != nil || u.Scheme != scheme || u.Hostname() == "" || u.User != nil:
			r.faultf("item %d of %s is not of the form %s://host[:port]", i+1, key, scheme)
		case strings.Contains(u.Hostname(), ":"):
			r.faultf("item %d of %s has an IPv6 address, and needs a name", i+1, key)
		default:
			if host := strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), port); !slices.Contains(d.Hosts, host) {
				d.Hosts = append(d.Hosts, host)
			}
		}
	}
	if cmp.Or(r.text("auth_method"), "simple") != "simple" {
		r.faultf(`auth_method is not "simple"`)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return &d, nil
}
