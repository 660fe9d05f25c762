package relations

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"opensearch-charm/juju"
)

// IngressRequest asks a provider of version 2 of the ingress interface for a route to a
// workload that serves HTTPS at its root.
type IngressRequest struct {
	// Host is this unit's. The provider verifies the unit's certificate by it.
	Host string
	Port int
	// The provider leaves out a unit that fails a GET of HealthPath.
	HealthPath string
}

// RequestIngress publishes the request, if the endpoint has a relation. Every unit must
// call it, for traefik-k8s routes to none while one has given no host.
func RequestIngress(client *juju.Client, endpoint string, request IngressRequest, leader bool) error {
	relations, err := client.Relations(endpoint)
	if err != nil || len(relations) == 0 {
		return err
	}
	own, ownErr := jsonBag(map[string]any{"host": request.Host})
	shared, sharedErr := jsonBag(map[string]any{
		"model": client.Model, "name": client.Unit.App(), "port": request.Port, "is_port_open": true, "scheme": "https", "strip-prefix": true,
		"healthcheck_params": map[string]string{"path": request.HealthPath, "interval": "5s", "timeout": "4s"},
	})
	if err := errors.Join(ownErr, sharedErr); err != nil {
		return err
	}
	if err := ignoreGone(client.UpdateUnitBag(relations[0], own)); err != nil || !leader {
		return err
	}
	return Publish(client, relations[0], shared)
}

// ReadIngress returns the URL at which the provider serves the application, or "" until
// it has given one. For a malformed one, the error is a blocked juju.Status.
func ReadIngress(client *juju.Client, endpoint string) (string, error) {
	_, bag, err := base{client: client, endpoint: endpoint}.provider()
	if err != nil {
		return "", err
	}
	return parseIngress(bag)
}

func parseIngress(bag juju.Bag) (string, error) {
	text := strings.TrimSpace(bag["ingress"])
	if text == "" || text == "null" {
		return "", nil
	}
	var ingress struct{ URL string }
	jsonErr := json.Unmarshal([]byte(text), &ingress)
	parsed, err := url.Parse(ingress.URL)
	if jsonErr != nil || err != nil || parsed.Hostname() == "" || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", juju.Blocked("the provider's URL is not of the form http[s]://host[:port]/path: correct its host name")
	}
	return parsed.String(), nil
}
