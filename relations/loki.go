package relations

import (
	"cmp"
	"encoding/json"
	"net/url"

	"opensearch-charm/juju"
)

// Loki is the requiring side of the loki_push_api interface. Its context is
// what Endpoints returns.
type Loki struct{ base }

var _ Handler = (*Loki)(nil)

// NewLoki returns the handler of an endpoint with the loki_push_api interface.
func NewLoki(client *juju.Client, endpoint string, configure Callback) *Loki {
	return &Loki{base{client, endpoint, configure}}
}

// Ready implements Handler.
func (l *Loki) Ready() (bool, error) {
	urls, err := l.Endpoints()
	return len(urls) > 0, err
}

// Context implements Handler.
func (l *Loki) Context() (any, error) { return l.Endpoints() }

// Endpoints returns the push URL of each provider unit that has published one.
// If some are malformed, it returns the others with a blocked juju.Status.
func (l *Loki) Endpoints() (map[juju.Unit]string, error) {
	related, err := l.client.Relations(l.endpoint)
	if err != nil {
		return nil, err
	}
	urls := map[juju.Unit]string{}
	var malformed error
	for _, relation := range related {
		units, err := l.client.RemoteUnits(relation)
		if ignoreGone(err) != nil {
			return nil, err
		}
		for _, unit := range units {
			bag, err := l.client.UnitBag(relation, unit)
			if ignoreGone(err) != nil {
				return nil, err
			}
			if location := pushURL(bag["endpoint"]); location != "" {
				urls[unit] = location
			} else if bag["endpoint"] != "" {
				// The text may hold a password, so it is not shown.
				malformed = cmp.Or(malformed, error(juju.Blocked("%s gives no http or https URL to push to: fix the provider on %q", unit, l.endpoint)))
			}
		}
	}
	return urls, malformed
}

// pushURL returns "" unless the text holds a usable URL.
func pushURL(text string) string {
	var endpoint struct {
		URL string `json:"url"`
	}
	if json.Unmarshal([]byte(text), &endpoint) != nil {
		return ""
	}
	parsed, err := url.Parse(endpoint.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return ""
	}
	return endpoint.URL
}

// Labels returns those by which Loki and Grafana know this unit's logs.
func (l *Loki) Labels(charm string) map[string]string {
	labels := topologyOf(l.client, charm).labels()
	labels["product"], labels["charm"], labels["juju_unit"] = "Juju", charm, string(l.client.Unit)
	return labels
}
