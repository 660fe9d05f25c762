package relations

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/ulikunitz/xz"

	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

const dashboardsKey = "dashboards"

// Dashboard is what a provider of the grafana_dashboard interface offers.
type Dashboard struct {
	// Charm is the name of the charm, and Name that of the dashboard within it.
	Charm, Name string
	// JSON has the data sources ${prometheusds} and ${lokids}.
	JSON string
}

type dashboards struct {
	// UUID is a digest of the rest. Grafana does not read it.
	UUID      string                       `json:"uuid"`
	Templates map[string]dashboardTemplate `json:"templates"`
}

type dashboardTemplate struct {
	Charm           string   `json:"charm"`
	Content         string   `json:"content"`
	Topology        topology `json:"juju_topology"`
	InjectDropdowns bool     `json:"inject_dropdowns"`
	AltUID          string   `json:"dashboard_alt_uid"`
}

// Publish writes the dashboard, on the leader.
func (d Dashboard) Publish(client *juju.Client, related []juju.Relation) error {
	for _, relation := range related {
		bag, err := d.encode(topologyOf(client, ""))
		if err == nil {
			err = Publish(client, relation, bag)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d Dashboard) encode(origin topology) (juju.Bag, error) {
	var packed bytes.Buffer
	// The default dictionary would take tens of megabytes.
	writer, err := xz.WriterConfig{DictCap: 64 << 10}.NewWriter(&packed)
	if err == nil {
		_, err = io.WriteString(writer, d.JSON)
		err = errors.Join(err, writer.Close())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot compress dashboard %q: %w", d.Name, err)
	}
	return jsonBag(map[string]any{dashboardsKey: dashboards{UUID: stored.Digest(d, origin), Templates: map[string]dashboardTemplate{"file:" + d.Name: {
		Charm: d.Charm, Content: base64.StdEncoding.EncodeToString(packed.Bytes()),
		Topology: origin, InjectDropdowns: true, AltUID: stored.Digest(d.Charm, d.Name)[:16],
	}}}})
}
