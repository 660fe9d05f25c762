package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// sources are all that yield a diff: each plugin, and the options settings and secure_settings.
type sources struct {
	workload.Base
	needs Needs
	// endpoints are those that plugins handle.
	endpoints []string
	resolved
}

type resolved struct {
	manager    *plugins.Manager
	resolution plugins.Resolution
	// leftOut lists the keys that the options have and an upgrade has dropped.
	leftOut []string
	// inherited names the sources that a former main left, and fromMain has
	// their secrets, or on a member those of all.
	inherited []string
	fromMain  peer.Forwarded
}

// read begins an action.
func (s *sources) read(ctx context.Context) error {
	for _, read := range []unit.Run{s.Unit.Read, s.Node.Read, s.resolvePlugins} {
		if err := read(ctx); err != nil {
			return fmt.Errorf("the unit is not ready: %w", err)
		}
	}
	return nil
}

// readMain begins an action that only the main application can serve.
func (s *sources) readMain(ctx context.Context) error {
	if err := s.read(ctx); err != nil {
		return err
	}
	return s.Unit.RequireMain()
}

const (
	manifestsFolder = "plugins.d"
	pluginsResource = "plugins"
	imageOrigin     = "image"
	resourceOrigin  = "resource"
)

// resolvePlugins asks every plugin and option what it wants.
func (s *sources) resolvePlugins(ctx context.Context) error {
	resource, err := s.resourceFolder()
	if err != nil {
		return err
	}
	shipped, err := fs.Sub(s.Dir, manifestsFolder)
	s.manager = plugins.Load(
		plugins.Folder{Origin: "charm", FS: shipped, Err: err},
		plugins.Folder{Origin: imageOrigin, FS: s.Node.Folder(manifestsFolder)},
		resource,
	)
	if s.Peers.Shared.Fleet.Member {
		// The main has run the plugins. Here the manifests only supply zips.
		return errors.Join(s.refuseOnMember(), s.inherit())
	}
	s.resolution = s.resolve(ctx, s.Unit.Options)
	if err := s.inherit(); err != nil {
		return err
	}
	if s.Unit.Leader {
		s.noteOrigins()
	}
	s.reportDropped(s.leftOut)
	if kind := s.Juju.Event.Kind; kind == juju.PebbleReady || kind == juju.UpgradeCharm {
		for _, warning := range s.resolution.Warnings {
			s.Juju.Logf(juju.Warning, "%s", warning)
		}
	}
	for _, problem := range s.resolution.Problems {
		s.Report("plugins", problem)
	}
	for _, source := range s.resolution.Sources {
		if source.Err != nil || source.State == plugins.Enabled {
			s.Report(source.Name, source.Err)
		}
		for _, mistake := range source.More {
			s.Report(source.Name, mistake)
		}
		// The operator turned off one plugin, and may not know what went with it.
		gone := slices.DeleteFunc(slices.Clone(source.Diff.Unload), func(name string) bool { return !slices.Contains(s.Peers.Own.Unloaded, name) })
		if len(gone) > 1 {
			s.Report(source.Name, juju.Active("off, so the node runs without %s", strings.Join(gone, ", ")))
		}
	}
	return nil
}

func (s *sources) resolve(ctx context.Context, given unit.Options) plugins.Resolution {
	input := plugins.Input{Juju: s.Juju, Version: s.Node.Image.Version, Installed: map[string]plugins.Installed{}}
	input.Added = slices.Sorted(maps.Keys(s.Peers.Shared.Inputs().Install))
	for name, plugin := range s.Node.Image.Plugins {
		input.Installed[name] = plugins.Installed{Extends: plugin.Extends}
	}
	remembered := map[string]string{}
	for name, state := range s.Peers.Shared.Plugins {
		remembered[name] = state.Memory
	}
	resolution := s.manager.Resolve(ctx, input, plugins.Config{
		Plugins: given.Plugins, Settings: given.Settings, SecureSettings: given.SecureSettings,
		Switches: given.Switches, Reserved: reserved, Instead: instead, Harmful: besideZones(given.ZoneAwareness, harmfulWith(s.Juju)), Remembered: remembered,
	})
	// A plugin whose manifest cannot be read now must not give way to the one
	// that it overrode.
	for i, source := range resolution.Sources {
		if origin := s.Peers.Shared.Origins[source.Name]; origin != source.Origin && slices.Contains(resolution.Unread, origin) {
			source.State, source.Diff, source.Unsure = plugins.Failed, plugins.Diff{}, true
			source.Err = juju.Waiting("its manifest in the %s cannot be read, so its last good settings stay", origin)
			resolution.Sources[i] = source
		}
	}
	s.leftOut = s.leaveOutDropped(resolution)
	return resolution
}

// noteOrigins keeps, on the leader, the folders that a site's plugins come from.
func (s *sources) noteOrigins() {
	origins := map[string]string{}
	for name, origin := range s.Peers.Shared.Origins {
		if s.keepsLastGood(name) {
			origins[name] = origin
		}
	}
	for _, source := range s.resolution.Sources {
		if source.State != plugins.Failed && (source.Origin == imageOrigin || source.Origin == resourceOrigin) {
			origins[source.Name] = source.Origin
		}
	}
	s.Peers.Shared.Origins = origins
}

// resourceFolder opens the plugins resource. Juju checks or downloads the file
// at every resource-get, and a new one only ever comes with a new pod, so the
// answer is kept in the unit's state until then.
func (s *sources) resourceFolder() (plugins.Folder, error) {
	const (
		stateKey = "plugins-resource-v1"
		none     = "none"
	)
	folder := plugins.Folder{Origin: resourceOrigin}
	state, err := s.Juju.State()
	if err != nil {
		return folder, err
	}
	file := state[stateKey]
	if _, err := os.Stat(file); err != nil && file != none || s.Files.Fresh() {
		file, err = s.Juju.Resource(pluginsResource)
		if errors.Is(err, juju.ErrNotFound) {
			file, err = none, nil
		}
		if err != nil {
			folder.Err = juju.Waiting("waiting for the plugins resource: %v", err)
			return folder, s.Juju.SetState(stateKey, "")
		}
	}
	if file != none {
		folder.FS, folder.Err = plugins.OpenResource(file)
	}
	return folder, s.Juju.SetState(stateKey, file)
}

func (s *sources) source(name string) (plugins.Source, bool) {
	i := slices.IndexFunc(s.resolution.Sources, func(source plugins.Source) bool { return source.Name == name })
	if i < 0 {
		return plugins.Source{}, false
	}
	return s.resolution.Sources[i], true
}

// keepsLastGood reports whether what a source wants is unknown in this pass.
func (s *sources) keepsLastGood(name string) bool {
	source, known := s.source(name)
	return s.inherits(name) || source.State == plugins.Failed || !known && s.resolution.Incomplete && name != cluster.ZoneSource
}
