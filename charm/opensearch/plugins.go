package opensearch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

const (
	manifestsFolder = "plugins.d"
	pluginsResource = "plugins"
	imageOrigin     = "image"
	resourceOrigin  = "resource"
)

// addPlugins gives the built-in plugins their events and actions.
func (o *operator) addPlugins() {
	for _, plugin := range plugins.Builtin() {
		if related, ok := plugin.(plugins.Related); ok {
			for _, handler := range related.Handlers(o.Juju, o.Configure) {
				o.SetRelation(handler)
				o.pluginEndpoints = append(o.pluginEndpoints, handler.Endpoint())
			}
		}
		if actor, ok := plugin.(plugins.Actor); ok {
			for name, action := range actor.Actions() {
				o.OnAction(name, func(ctx context.Context) (map[string]string, error) {
					return o.runPluginAction(ctx, plugin.Info().Name, action)
				})
			}
		}
	}
}

// resolvePlugins asks every plugin and option what it wants.
func (o *operator) resolvePlugins(ctx context.Context) error {
	resource, err := o.resourceFolder()
	if err != nil {
		return err
	}
	shipped, err := fs.Sub(o.dir, manifestsFolder)
	o.manager = plugins.Load(
		plugins.Folder{Origin: "charm", FS: shipped, Err: err},
		plugins.Folder{Origin: imageOrigin, FS: o.container.FS(node.Home + "/" + manifestsFolder)},
		resource,
	)
	if o.shared.Fleet.Member {
		// The main has run the plugins. Here the manifests only supply zips.
		return errors.Join(o.refuseOnMember(), o.inherit())
	}
	o.resolution = o.resolve(ctx, o.options)
	if err := o.inherit(); err != nil {
		return err
	}
	if o.leader {
		o.noteOrigins()
	}
	o.reportDropped(o.leftOut)
	if kind := o.Juju.Event.Kind; kind == juju.PebbleReady || kind == juju.UpgradeCharm {
		for _, warning := range o.resolution.Warnings {
			o.Juju.Logf(juju.Warning, "%s", warning)
		}
	}
	for _, problem := range o.resolution.Problems {
		o.Report("plugins", problem)
	}
	for _, source := range o.resolution.Sources {
		if source.Err != nil || source.State == plugins.Enabled {
			o.Report(source.Name, source.Err)
		}
	}
	return nil
}

func (o *operator) resolve(ctx context.Context, given options) plugins.Resolution {
	input := plugins.Input{Juju: o.Juju, Version: o.image.Version, Installed: map[string]plugins.Installed{}}
	for name, plugin := range o.image.Plugins {
		input.Installed[name] = plugins.Installed{Extends: plugin.Extends}
	}
	resolution := o.manager.Resolve(ctx, input, plugins.Config{
		Plugins: given.Plugins, Settings: given.Settings, SecureSettings: given.SecureSettings,
		Switches: given.switches, Reserved: reserved,
	})
	// A plugin whose manifest cannot be read now must not give way to the one
	// that it overrode.
	for i, source := range resolution.Sources {
		if origin := o.shared.Origins[source.Name]; origin != source.Origin && slices.Contains(resolution.Unread, origin) {
			source.State, source.Diff, source.Unsure = plugins.Failed, plugins.Diff{}, true
			source.Err = juju.Waiting("its manifest in the %s cannot be read, so its last good settings stay", origin)
			resolution.Sources[i] = source
		}
	}
	o.leftOut = o.leaveOutDropped(resolution)
	return resolution
}

// noteOrigins keeps, on the leader, the folders that a site's plugins come from.
func (o *operator) noteOrigins() {
	origins := map[string]string{}
	for name, origin := range o.shared.Origins {
		if o.keepsLastGood(name) {
			origins[name] = origin
		}
	}
	for _, source := range o.resolution.Sources {
		if source.State != plugins.Failed && (source.Origin == imageOrigin || source.Origin == resourceOrigin) {
			origins[source.Name] = source.Origin
		}
	}
	o.shared.Origins = origins
}

// resourceFolder opens the plugins resource. Juju checks or downloads the file
// at every resource-get, and a new one only ever comes with a new pod, so the
// answer is kept in the unit's state until then.
func (o *operator) resourceFolder() (plugins.Folder, error) {
	const (
		stateKey = "plugins-resource-v1"
		none     = "none"
	)
	folder := plugins.Folder{Origin: resourceOrigin}
	state, err := o.Juju.State()
	if err != nil {
		return folder, err
	}
	file := state[stateKey]
	if _, err := os.Stat(file); err != nil && file != none || !o.exists(node.StagedFile) {
		file, err = o.Juju.Resource(pluginsResource)
		if errors.Is(err, juju.ErrNotFound) {
			file, err = none, nil
		}
		if err != nil {
			folder.Err = juju.Waiting("waiting for the plugins resource: %v", err)
			return folder, o.Juju.SetState(stateKey, "")
		}
	}
	if file != none {
		folder.FS, folder.Err = plugins.OpenResource(file)
	}
	return folder, o.Juju.SetState(stateKey, file)
}

func (o *operator) source(name string) (plugins.Source, bool) {
	i := slices.IndexFunc(o.resolution.Sources, func(source plugins.Source) bool { return source.Name == name })
	if i < 0 {
		return plugins.Source{}, false
	}
	return o.resolution.Sources[i], true
}

// keepsLastGood reports whether what a source wants is unknown in this pass.
func (o *operator) keepsLastGood(name string) bool {
	source, known := o.source(name)
	return o.inherits(name) || source.State == plugins.Failed || !known && o.resolution.Incomplete
}

// callPlugins lets each plugin make its own API calls, once the cluster serves.
func (o *operator) callPlugins(ctx context.Context) error {
	client, err := o.securedCluster(ctx)
	if client == nil {
		return err
	}
	health, err := o.health(ctx)
	if err != nil {
		return err
	}
	fit := health.Status != api.Red && !o.upgrading()
	for _, source := range o.resolution.Sources {
		if source.Unsure {
			continue
		}
		var err error
		if caller, ok := source.Plugin.(plugins.Caller); ok && fit {
			err = caller.Call(ctx, source.Input, pluginCluster{o, source.Name})
		} else if mender, ok := source.Plugin.(plugins.Mender); ok && !fit {
			err = mender.Mend(ctx, source.Input, pluginCluster{o, source.Name})
		}
		if err != nil {
			o.Report(source.Name, err)
		}
	}
	return nil
}

func (o *operator) runPluginAction(ctx context.Context, name string,
	action func(context.Context, plugins.Input, plugins.Cluster) (map[string]string, error),
) (map[string]string, error) {
	if err := o.observe(ctx); err != nil {
		return nil, fmt.Errorf("the unit is not ready: %w", err)
	}
	if err := o.requireMain(); err != nil {
		return nil, err
	}
	source, _ := o.source(name)
	if _, ok := source.Plugin.(plugins.Actor); !ok {
		return nil, fmt.Errorf("a manifest has taken the place of the built-in plugin %q, which serves this action: rename the manifest's", name)
	}
	if client, err := o.securedCluster(ctx); client == nil {
		return nil, errors.Join(errors.New("the cluster is not up: see juju status, and try again when it is"), err)
	}
	results, err := action(ctx, source.Input, pluginCluster{o, name})
	// The action may have changed what the leader should do or show.
	o.armForAction(o.now())
	o.wake()
	return results, errors.Join(err, o.savePeers(ctx))
}

// asBlocked gives a status to an error that only the operator can mend.
func asBlocked(err error) juju.Status {
	status := juju.Blocked("%v", err)
	errors.As(err, &status)
	return status
}
