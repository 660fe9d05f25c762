// Command web is a whole charm on the base. It serves one file, which it makes
// from an option and from a relation.
package main

import (
	"opensearch-charm/charm"
	"opensearch-charm/containers"
	"opensearch-charm/relations"
)

func main() {
	charm.Main(func(env charm.Environment) (*charm.Charm, error) {
		c, err := charm.NewAPI(env, charm.APIService{
			Container: "web",
			Port:      8080,
			Files:     []containers.ConfigFile{{Path: "/srv/site/index.json", Mode: 0o644}},
			Service: containers.Service{
				Command: "python3 -m http.server 8080 --directory /srv/site --bind " + env.Juju.Unit.Pod(),
			},
		})
		if err != nil {
			return nil, err
		}
		request := relations.Request{Send: map[string]string{"bucket": "site"}, Need: []string{"bucket", "endpoint"}}
		c.SetRelation(relations.NewRequirer(c.Juju, "object-store", request, c.Configure))
		return c, nil
	})
}
