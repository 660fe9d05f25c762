package search

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
)

var domainPassword = regexp.MustCompile(`"password":"(?:[^"\\]|\\.)*"`)

// domainRoutes serves the security plugin's sign-in domains, as far as patches of whole ones go.
func (n *Network) domainRoutes() {
	const path = " /_plugins/_security/api/securityconfig"
	n.HandleSecured("GET"+path, func(r Request) (int, any) {
		dynamic := map[string]object{"authc": {"basic_internal_auth_domain": object{"order": 0}}, "authz": {}}
		for at, domain := range r.Cluster.Domains {
			section, name, _ := strings.Cut(at, "/")
			dynamic[section][name] = json.RawMessage(domainPassword.ReplaceAllString(domain, `"password":"******"`))
		}
		return http.StatusOK, object{"config": object{"dynamic": dynamic}}
	})
	n.HandleSecured("PATCH"+path, func(r Request) (int, any) {
		if r.Node.text("plugins.security.restapi.admin.enabled") != "true" &&
			r.Node.text("plugins.security.unsupported.restapi.allow_securityconfig_modification") != "true" {
			return http.StatusForbidden, object{"status": "FORBIDDEN", "message": "Access denied"}
		}
		var patches []struct {
			Op, Path string
			Value    json.RawMessage
		}
		if err := r.Decode(&patches); err != nil {
			return http.StatusBadRequest, object{"status": "BAD_REQUEST", "message": "Error while parsing JSON patch"}
		}
		for _, patch := range patches {
			switch at := strings.TrimPrefix(patch.Path, "/config/dynamic/"); {
			case patch.Op == "add":
				r.Cluster.Domains[at] = string(patch.Value)
			case patch.Op == "remove" && r.Cluster.Domains[at] != "":
				delete(r.Cluster.Domains, at)
			default:
				return http.StatusBadRequest, object{"status": "BAD_REQUEST", "message": "Missing field"}
			}
			r.Changed(patch.Op + " " + patch.Path)
		}
		return http.StatusOK, object{"status": "OK"}
	})
}
