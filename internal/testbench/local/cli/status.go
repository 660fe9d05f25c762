package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/model"
)

const (
	controllerName = "juju-local"
	timestamp      = "15:04:05Z07:00"
)

type statusView struct {
	Model        modelView          `json:"model"`
	Machines     struct{}           `json:"machines"`
	Applications map[string]appView `json:"applications"`
	Controller   map[string]string  `json:"controller"`
}

type modelView struct {
	Name       string    `json:"name"`
	Type       string    `json:"type"`
	Controller string    `json:"controller"`
	Cloud      string    `json:"cloud"`
	Region     string    `json:"region"`
	Version    string    `json:"version"`
	Status     stateView `json:"model-status"`
	SLA        string    `json:"sla"`
}

type stateView struct {
	Current string `json:"current"`
	Message string `json:"message,omitempty"`
	Since   string `json:"since,omitempty"`
	Version string `json:"version,omitempty"`
	Life    string `json:"life,omitempty"`
}

type appView struct {
	Charm       string                   `json:"charm"`
	CharmOrigin string                   `json:"charm-origin"`
	CharmName   string                   `json:"charm-name"`
	CharmRev    int                      `json:"charm-rev"`
	Scale       int                      `json:"scale,omitempty"`
	Address     string                   `json:"address"`
	Exposed     bool                     `json:"exposed"`
	Life        string                   `json:"life,omitempty"`
	Status      stateView                `json:"application-status"`
	Relations   map[string][]relatedView `json:"relations,omitempty"`
	Units       map[string]unitView      `json:"units,omitempty"`
	Version     string                   `json:"version,omitempty"`
}

type relatedView struct {
	Application string `json:"related-application"`
	Interface   string `json:"interface"`
	Scope       string `json:"scope"`
}

type unitView struct {
	Workload   stateView `json:"workload-status"`
	Agent      stateView `json:"juju-status"`
	Leader     bool      `json:"leader,omitempty"`
	OpenPorts  []string  `json:"open-ports,omitempty"`
	Address    string    `json:"address"`
	ProviderID string    `json:"provider-id"`
}

func (s *session) status() *cobra.Command {
	var f format
	var relations bool
	cmd := s.command("status [APPLICATION|UNIT...]", "Show the applications and their units", 0, many, func(_ context.Context, args []string) error {
		snapshot := s.observe(args)
		if f.name == formatTabular {
			return s.printStatus(snapshot, relations)
		}
		return f.write(s.Out, viewStatus(snapshot))
	})
	cmd.Flags().BoolVar(&relations, "relations", false, "show the relations too")
	cmd.Flags().BoolVar(&relations, "integrations", false, "the same as --relations")
	return f.addTo(cmd, formatTabular)
}

// observe takes a snapshot of the named applications and units, or of all, and
// adds what the machine knows of their pods.
func (s *session) observe(names []string) model.Snapshot {
	snapshot := s.model.Snapshot()
	var shown []model.ApplicationInfo
	for _, app := range snapshot.Applications {
		if len(names) > 0 && !slices.Contains(names, app.Name) {
			app.Units = slices.DeleteFunc(app.Units, func(u model.UnitInfo) bool {
				return !slices.Contains(names, u.Name) && (!u.Leader || !slices.Contains(names, app.Name+"/leader"))
			})
			if len(app.Units) == 0 {
				continue
			}
		}
		for i := range app.Units {
			u := &app.Units[i]
			if up, problem := s.machine.PodState(u.Name); problem != nil {
				u.Workload.State, u.Workload.Message = "error", problem.Error()
			} else if !up && u.Agent.State == "idle" && u.Life == "alive" {
				u.Agent.State = "allocating"
			}
		}
		shown = append(shown, app)
	}
	snapshot.Applications = shown
	return snapshot
}

func findApp(snapshot model.Snapshot, name string) model.ApplicationInfo {
	for _, app := range snapshot.Applications {
		if app.Name == name {
			return app
		}
	}
	return model.ApplicationInfo{}
}

// sides returns an application's end of a relation and the other end.
func sides(r model.RelationInfo, app string) (own, other model.RelationSide, ok bool) {
	own, other = r.Sides[0], r.Sides[len(r.Sides)-1]
	if own.App != app {
		own, other = other, own
	}
	return own, other, own.App == app
}

func charmURL(app model.ApplicationInfo) string {
	return fmt.Sprintf("local:%s-%d", app.Charm, app.Revision)
}

func viewState(s model.Status) stateView {
	return stateView{Current: s.State, Message: s.Message, Since: formatTime(s.Since)}
}

func viewStatus(snapshot model.Snapshot) statusView {
	view := statusView{
		Model: modelView{
			Name: snapshot.Name, Type: "caas", Controller: controllerName, Cloud: "local", Region: "localhost",
			Version: snapshot.Version, Status: stateView{Current: "available"}, SLA: "unsupported",
		},
		Applications: map[string]appView{},
		Controller:   map[string]string{"timestamp": snapshot.Time.Format(timestamp)},
	}
	for _, app := range snapshot.Applications {
		view.Applications[app.Name] = viewApp(app, snapshot)
	}
	return view
}

func viewApp(app model.ApplicationInfo, snapshot model.Snapshot) appView {
	view := appView{
		Charm: charmURL(app), CharmOrigin: "local", CharmName: app.Charm, CharmRev: app.Revision, Scale: app.Scale,
		Address: app.Address, Status: viewState(app.Status), Version: app.Version,
		Relations: map[string][]relatedView{}, Units: map[string]unitView{},
	}
	if app.Dying {
		view.Life = "dying"
	}
	for _, r := range snapshot.Relations {
		if own, other, ok := sides(r, app.Name); ok {
			view.Relations[own.Endpoint] = append(view.Relations[own.Endpoint], relatedView{other.App, r.Interface, "global"})
		}
	}
	for _, u := range app.Units {
		agent := viewState(u.Agent)
		agent.Version = snapshot.Version
		if u.Life != "alive" {
			agent.Life = u.Life
		}
		view.Units[u.Name] = unitView{viewState(u.Workload), agent, u.Leader, u.Ports, u.Address, model.PodName(u.Name)}
	}
	return view
}

func (s *session) printStatus(snapshot model.Snapshot, withRelations bool) error {
	header := [][]string{
		{"Model", "Controller", "Cloud/Region", "Version", "SLA", "Timestamp"},
		{snapshot.Name, controllerName, "local/localhost", snapshot.Version, "unsupported", snapshot.Time.Format(timestamp)},
	}
	apps := [][]string{{"App", "Version", "Status", "Scale", "Charm", "Channel", "Rev", "Address", "Exposed", "Message"}}
	units := [][]string{{"Unit", "Workload", "Agent", "Address", "Ports", "Message"}}
	for _, app := range snapshot.Applications {
		apps = append(apps, []string{
			app.Name, app.Version, app.Status.State, strconv.Itoa(app.Scale), app.Charm, "",
			strconv.Itoa(app.Revision), app.Address, "no", cut(app.Status.Message),
		})
		for _, u := range app.Units {
			if u.Leader {
				u.Name += "*"
			}
			units = append(units, []string{u.Name, u.Workload.State, u.Agent.State, u.Address, strings.Join(u.Ports, ","), cut(u.Workload.Message)})
		}
	}
	tables := [][][]string{apps, units}
	if withRelations {
		tables = append(tables, relationRows(snapshot.Relations))
	}
	if err := writeTable(s.Out, header); err != nil {
		return err
	}
	for _, rows := range tables {
		if len(rows) > 1 {
			fmt.Fprintln(s.Out)
			if err := writeTable(s.Out, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// cut shortens a message as Juju's table does: by bytes, even within a character.
func cut(message string) string {
	const limit, ellipsis = 120, "..."
	if len(message) <= limit {
		return message
	}
	return message[:limit-len(ellipsis)] + ellipsis
}

func relationRows(relations []model.RelationInfo) [][]string {
	rows := [][]string{{"Integration provider", "Requirer", "Interface", "Type"}}
	for _, r := range relations {
		requirer, provider, kind := r.Sides[0], r.Sides[len(r.Sides)-1], "regular"
		if len(r.Sides) == 1 {
			kind = "peer"
		}
		rows = append(rows, []string{provider.App + ":" + provider.Endpoint, requirer.App + ":" + requirer.Endpoint, r.Interface, kind})
	}
	return rows
}
