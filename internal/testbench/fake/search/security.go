package search

import (
	"crypto/x509"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"

	"golang.org/x/crypto/bcrypt"
)

const securityIndex = ".opendistro_security"

// User is an internal user of the security plugin.
type User struct {
	Hash         string            `json:"hash"`
	Roles        []string          `json:"opendistro_security_roles"`
	Attributes   map[string]string `json:"attributes"`
	BackendRoles []string          `json:"backend_roles,omitempty"`
	Reserved     bool              `json:"reserved"`
}

// Role is a role of the security plugin, as it was given.
type Role = json.RawMessage

// Login reports whether a user has that password.
func (c *Cluster) Login(name, password string) bool {
	return bcrypt.CompareHashAndPassword([]byte(c.Users[name].Hash), []byte(password)) == nil
}

// secure creates the security index, and has each member load it once it can.
func (c *Cluster) secure() {
	index := c.Indices[securityIndex]
	if index == nil && c.Manager.text("plugins.security.allow_default_init_securityindex") == "true" &&
		c.Manager.Effective(createIndexKey) != "true" && slices.ContainsFunc(c.Members, func(member *Node) bool { return !member.secured }) {
		clear(c.Users)
		index = c.Create(Index{Name: securityIndex, Everywhere: true})
	}
	for _, member := range c.Members {
		member.secured = member.secured || index != nil && index.shards[0].copies[0].started
	}
}

// HasSecurityIndex reports whether there is a cluster, and it has that index.
func (c *Cluster) HasSecurityIndex() bool { return c != nil && c.Indices[securityIndex] != nil }

// Secured reports whether the node has loaded its users.
func (n *Node) Secured() bool { return n.secured }

type chainCheck struct{ issuer, leaf *x509.Certificate }

// vouches reports whether one of the authorities signed a certificate that is valid now.
func (n *Network) vouches(authorities []*x509.Certificate, leaf *x509.Certificate) bool {
	return !n.now().After(leaf.NotAfter) && !n.now().Before(leaf.NotBefore) && slices.ContainsFunc(authorities, func(issuer *x509.Certificate) bool {
		signed, known := n.checks[chainCheck{issuer, leaf}]
		if !known {
			signed = leaf.CheckSignatureFrom(issuer) == nil
			n.checks[chainCheck{issuer, leaf}] = signed
		}
		return signed
	})
}

// names reports whether a setting that lists subjects has a certificate's.
func (n *Node) names(key string, certificate *x509.Certificate) bool {
	return slices.ContainsFunc(n.Settings[key].Items(), func(pattern string) bool {
		matches, _ := path.Match(pattern, certificate.Subject.String())
		return matches
	})
}

// HandleSecured is Handle for a route that needs the security index.
func (n *Network) HandleSecured(pattern string, handler Handler) {
	n.HandleElected(pattern, func(r Request) (int, any) {
		if index := r.Cluster.Indices[securityIndex]; !r.Node.secured || index == nil || !index.shards[0].copies[0].started {
			return http.StatusInternalServerError, object{"status": "INTERNAL_SERVER_ERROR", "message": "Security index not initialized"}
		}
		return handler(r)
	})
}

func (n *Network) securityRoutes() {
	n.Handle("GET /_plugins/_security/health", func(r Request) (int, any) {
		if !r.Node.secured {
			return http.StatusServiceUnavailable, object{"message": "Not initialized", "mode": "strict", "status": "DOWN"}
		}
		return http.StatusOK, object{"mode": "strict", "status": "UP"}
	})
	n.HandleSecured("GET /_plugins/_security/api/certificates", listCertificates)
	n.Handle("PUT /_plugins/_security/api/ssl/{layer}/reloadcerts", reloadCertificate)
	serveResources(n, "internalusers", func(c *Cluster) map[string]User { return c.Users }, func(user User) User {
		user.Hash = ""
		return user
	})
	serveResources(n, "roles", func(c *Cluster) map[string]Role { return c.Roles }, func(role Role) Role { return role })
	serveResources(n, "rolesmapping", func(c *Cluster) map[string]json.RawMessage { return c.RoleMappings }, slices.Clone)
}

// serveResources adds the routes of one kind of thing in the security index.
// Shown returns what the API shows of one.
func serveResources[T any](n *Network, kind string, of func(*Cluster) map[string]T, shown func(T) T) {
	list := " /_plugins/_security/api/" + kind
	notFound := func(r Request) (int, any) {
		return http.StatusNotFound, object{"status": "NOT_FOUND", "message": "Resource '" + r.PathValue("name") + "' not found."}
	}
	get := func(r Request) (int, any) {
		wanted, found := r.PathValue("name"), map[string]T{}
		for name, value := range of(r.Cluster) {
			if wanted == "" || wanted == name {
				found[name] = shown(value)
			}
		}
		if wanted != "" && len(found) == 0 {
			return notFound(r)
		}
		return http.StatusOK, found
	}
	n.HandleSecured("GET"+list, get)
	n.HandleSecured("GET"+list+"/{name...}", get)
	n.HandleSecured("PUT"+list+"/{name}", func(r Request) (int, any) {
		var given T
		if err := r.Decode(&given); err != nil {
			return http.StatusBadRequest, object{"status": "error", "reason": "Could not parse content of request."}
		}
		of(r.Cluster)[r.PathValue("name")] = given
		r.Changed("")
		return http.StatusOK, object{"status": "OK"}
	})
	n.HandleSecured("DELETE"+list+"/{name}", func(r Request) (int, any) {
		if _, ok := of(r.Cluster)[r.PathValue("name")]; !ok {
			return notFound(r)
		}
		delete(of(r.Cluster), r.PathValue("name"))
		r.Changed("")
		return http.StatusOK, object{"status": "OK"}
	})
}

func reloadCertificate(r Request) (int, any) {
	name := r.PathValue("layer")
	next, err := r.Node.readLayer(name)
	switch {
	case r.Node.text("plugins.security.ssl_cert_reload_enabled") != "true":
		return http.StatusBadRequest, object{"error": "no handler found for uri [" + r.URL.Path + "] and method [PUT]"}
	case err != nil:
		return http.StatusInternalServerError, object{"error": err.Error()}
	case r.Node.RefusesCertificates:
		return http.StatusInternalServerError, object{"error": "New Certs do not have valid Issuer DN, Subject DN or SAN."}
	}
	r.Node.layers = maps.Clone(r.Node.layers)
	r.Node.layers[name] = next
	r.Changed(r.Node.Name)
	return http.StatusOK, object{"message": "updated " + name + " certs"}
}
