package config

import (
	"context"
	"errors"
	"fmt"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
	"opensearch-charm/plugins"
)

// addPlugins gives the built-in plugins their events and actions.
func (s *sources) addPlugins() {
	for _, plugin := range plugins.Builtin() {
		if related, ok := plugin.(plugins.Related); ok {
			for _, handler := range related.Handlers(s.Juju, s.Charm.Configure) {
				s.Charm.SetRelation(handler)
				s.endpoints = append(s.endpoints, handler.Endpoint())
			}
		}
		if actor, ok := plugin.(plugins.Actor); ok {
			for name, action := range actor.Actions() {
				s.Charm.OnAction(name, func(ctx context.Context) (map[string]string, error) {
					return s.runPluginAction(ctx, plugin.Info().Name, action)
				})
			}
		}
	}
}

// callPlugins lets each plugin make its own API calls, once the cluster serves.
func (s *sources) callPlugins(ctx context.Context) error {
	client, err := s.Live.SecuredCluster(ctx)
	if client == nil {
		return err
	}
	health, err := s.Live.Health(ctx)
	if err != nil {
		return err
	}
	fit := health.Status != api.Red && !s.Peers.Upgrading()
	for _, source := range s.resolution.Sources {
		if source.Unsure {
			continue
		}
		var err error
		if caller, ok := source.Plugin.(plugins.Caller); ok && fit {
			err = caller.Call(ctx, source.Input, pluginCluster{s, source.Name})
		} else if mender, ok := source.Plugin.(plugins.Mender); ok && !fit {
			err = mender.Mend(ctx, source.Input, pluginCluster{s, source.Name})
		}
		for _, err := range setting.Errors(err) {
			s.Report(source.Name, err)
		}
	}
	return nil
}

func (s *sources) runPluginAction(ctx context.Context, name string,
	action func(context.Context, plugins.Input, plugins.Cluster) (map[string]string, error),
) (map[string]string, error) {
	if err := s.readMain(ctx); err != nil {
		return nil, err
	}
	source, _ := s.source(name)
	if _, ok := source.Plugin.(plugins.Actor); !ok {
		return nil, fmt.Errorf("a manifest has taken the place of the built-in plugin %q, which serves this action: rename the manifest's", name)
	}
	if client, err := s.Live.SecuredCluster(ctx); client == nil {
		return nil, errors.Join(errors.New("the cluster is not up: see juju status, and try again when it is"), err)
	}
	results, err := action(ctx, source.Input, pluginCluster{s, name})
	// The action may have changed what the leader should do or show.
	s.Alarm.ArmForAction(s.Now())
	s.Alarm.Wake()
	return results, errors.Join(err, s.Unit.SavePeers(ctx))
}
