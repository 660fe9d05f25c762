package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/model"
)

type unitDetails struct {
	WorkloadVersion string         `json:"workload-version,omitempty"`
	OpenedPorts     []string       `json:"opened-ports"`
	Charm           string         `json:"charm"`
	Leader          bool           `json:"leader"`
	Life            string         `json:"life"`
	Relations       []relationView `json:"relation-info,omitempty"`
	ProviderID      string         `json:"provider-id"`
	Address         string         `json:"address"`
}

type relationView struct {
	ID              int                `json:"relation-id"`
	Endpoint        string             `json:"endpoint"`
	RelatedEndpoint string             `json:"related-endpoint"`
	ApplicationData map[string]string  `json:"application-data"`
	LocalUnit       bagView            `json:"local-unit"`
	RelatedUnits    map[string]bagView `json:"related-units,omitempty"`
}

type bagView struct {
	InScope bool              `json:"in-scope"`
	Data    map[string]string `json:"data"`
}

func (s *session) showUnit() *cobra.Command {
	var f format
	var endpoint string
	cmd := s.command("show-unit UNIT...", "Show units, and the relation data that they see", 1, many, func(_ context.Context, names []string) error {
		snapshot := s.model.Snapshot()
		all := map[string]unitDetails{}
		for _, name := range names {
			spec, err := s.model.Pod(name)
			if err != nil {
				return err
			}
			app, u := findApp(snapshot, spec.App), s.model.Unit(spec.Unit)
			details := unitDetails{
				WorkloadVersion: app.Version, OpenedPorts: u.Ports, Charm: charmURL(app), Leader: u.Leader,
				Life: u.Life, ProviderID: spec.Hostname, Address: spec.Address,
			}
			for _, r := range snapshot.Relations {
				if own, other, ok := sides(r, spec.App); ok && (endpoint == "" || endpoint == own.Endpoint) {
					details.Relations = append(details.Relations, viewRelation(r, spec.Unit, own, other))
				}
			}
			all[spec.Unit] = details
		}
		return f.write(s.Out, all)
	})
	cmd.Flags().StringVar(&endpoint, "endpoint", "", "show only this endpoint's relations")
	return f.addTo(cmd, formatYAML)
}

// viewRelation shows the other side's bags, and the unit's own only among peers.
func viewRelation(r model.RelationInfo, unit string, own, other model.RelationSide) relationView {
	view := relationView{
		ID: r.ID, Endpoint: own.Endpoint, RelatedEndpoint: other.Endpoint,
		ApplicationData: r.Bags[other.App], RelatedUnits: map[string]bagView{},
	}
	for owner, data := range r.Bags {
		switch {
		case !strings.HasPrefix(owner, other.App+"/"):
		case owner == unit:
			view.LocalUnit = bagView{InScope: true, Data: data}
		default:
			view.RelatedUnits[owner] = bagView{InScope: true, Data: data}
		}
	}
	return view
}
