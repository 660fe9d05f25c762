package config

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// pluginCluster is the cluster as one plugin sees it.
type pluginCluster struct {
	s    *sources
	name string
}

var _ plugins.Cluster = pluginCluster{}

func (c pluginCluster) Do(ctx context.Context, method, path string, body, result any) error {
	if method != http.MethodGet {
		c.s.Live.Outdate()
	}
	return c.s.Live.Client.Do(ctx, method, path, body, result)
}

func (c pluginCluster) Persistent(ctx context.Context, key string) (string, error) {
	settings, err := c.s.Live.Settings(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot read the cluster's settings: %w", err)
	}
	return settings.Persistent[key].String(), nil
}

func (c pluginCluster) UUID() string { return c.s.Live.Members.UUID }

func (c pluginCluster) Behind() []juju.Unit { return c.s.behind(c.name) }

func (c pluginCluster) Remembered() string { return c.s.Peers.Shared.Plugins[c.name].Memory }

func (c pluginCluster) Remember(text string) error {
	return c.change(func(state *peer.Plugin) { state.Memory = text })
}

func (c pluginCluster) RequestRestart(reason string) error {
	return c.change(func(state *peer.Plugin) {
		if state.Restart != reason {
			state.Restart = reason
			c.s.needs.RequestRoll()
		}
	})
}

func (c pluginCluster) change(edit func(*peer.Plugin)) error {
	if !c.s.Unit.Leader {
		return juju.ErrNotLeader
	}
	state := c.s.Peers.Shared.Plugins[c.name]
	edit(&state)
	if c.s.Peers.Shared.Plugins == nil {
		c.s.Peers.Shared.Plugins = map[string]peer.Plugin{}
	}
	if c.s.Peers.Shared.Plugins[c.name] = state; state == (peer.Plugin{}) {
		delete(c.s.Peers.Shared.Plugins, c.name)
	}
	return nil
}

func (c pluginCluster) WakeAt(at time.Time) {
	if c.s.Unit.WakeBy(at); c.s.Juju.Event.Kind == juju.Action {
		c.s.Alarm.ArmForAction(at)
	}
}

func (c pluginCluster) Now() time.Time { return c.s.Now() }

func (c pluginCluster) Sleep(ctx context.Context, d time.Duration) error { return c.s.Sleep(ctx, d) }

// behind lists the units whose node does not have a source's secrets as this
// unit sees them. A node that is down has none in force and needs none: it gets
// them before it starts.
func (s *sources) behind(source string) []juju.Unit {
	_, wanted, _ := s.Keystore.Compare()
	digest := ""
	if part := wanted.Of(source); !part.Equal(node.Secrets{}) {
		digest = stored.Digest(part)
	}
	var units []juju.Unit
	for _, unit := range s.Peers.FleetGoal.Staying {
		report := s.Peers.Of(unit)
		if running := report.Up || s.Live.Members.Has(unit.Pod()); running && (report.Secrets[source] != digest || s.lacksFileOf(source, report)) {
			units = append(units, unit)
		}
	}
	return units
}

func (s *sources) lacksFileOf(source string, report peer.Unit) bool {
	for path, file := range s.Peers.Shared.Files {
		if slices.Contains(file.By, source) && report.Files[path] != file.Digest {
			return true
		}
	}
	return false
}
