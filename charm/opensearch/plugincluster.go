package opensearch

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// pluginCluster is the cluster as one plugin sees it.
type pluginCluster struct {
	o    *operator
	name string
}

var _ plugins.Cluster = pluginCluster{}

func (c pluginCluster) Do(ctx context.Context, method, path string, body, result any) error {
	if method != http.MethodGet {
		c.o.view.outdate()
	}
	return c.o.view.client.Do(ctx, method, path, body, result)
}

func (c pluginCluster) Persistent(ctx context.Context, key string) (string, error) {
	settings, err := c.o.view.Settings(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot read the cluster's settings: %w", err)
	}
	return settings.Persistent[key].String(), nil
}

func (c pluginCluster) UUID() string { return c.o.view.members.UUID }

func (c pluginCluster) Behind() []juju.Unit { return c.o.behind(c.name) }

func (c pluginCluster) Remembered() string { return c.o.shared.Plugins[c.name].Memory }

func (c pluginCluster) Remember(text string) error {
	return c.change(func(state *peer.Plugin) { state.Memory = text })
}

func (c pluginCluster) RequestRestart(reason string) error {
	return c.change(func(state *peer.Plugin) {
		if state.Restart != reason {
			state.Restart = reason
			c.o.shared.Restarts++
			c.o.wakeNow = true
		}
	})
}

func (c pluginCluster) change(edit func(*peer.Plugin)) error {
	if !c.o.leader {
		return juju.ErrNotLeader
	}
	shared := &c.o.shared
	state := shared.Plugins[c.name]
	edit(&state)
	if shared.Plugins == nil {
		shared.Plugins = map[string]peer.Plugin{}
	}
	if shared.Plugins[c.name] = state; state == (peer.Plugin{}) {
		delete(shared.Plugins, c.name)
	}
	return nil
}

func (c pluginCluster) WakeAt(at time.Time) {
	if c.o.wakeBy(at); c.o.Juju.Event.Kind == juju.Action {
		c.o.armForAction(at)
	}
}

func (c pluginCluster) Now() time.Time { return c.o.now() }

func (c pluginCluster) Sleep(ctx context.Context, d time.Duration) error { return c.o.sleep(ctx, d) }

// behind lists the units whose node does not have a source's secrets as this
// unit sees them. A node that is down has none in force and needs none: it gets
// them before it starts.
func (o *operator) behind(source string) []juju.Unit {
	written, _ := readRecord[node.Secrets](o.container, node.SecretsFile)
	wanted, _ := o.wantedSecrets(written)
	digest := ""
	if part := wanted.Of(source); !part.Equal(node.Secrets{}) {
		digest = stored.Digest(part)
	}
	var units []juju.Unit
	for _, unit := range o.fleet.Staying {
		report := o.report(unit)
		if running := report.Up || o.view.members.Has(unit.Pod()); running && report.Secrets[source] != digest {
			units = append(units, unit)
		}
	}
	return units
}
