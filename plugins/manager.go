package plugins

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

const builtinOrigin = "built-in"

// Manager knows the plugins of one hook.
type Manager struct {
	known    registry[*entry]
	warnings []string
	problems []juju.Status
	unread   []string
}

// entry is the plugin that a name stands for.
type entry struct {
	plugin   Plugin
	info     Info
	origin   string
	archives []*Archive
	// where names the plugin's file for an operator.
	where string
	// broken is the fault of a manifest that should have taken this name.
	broken error
}

// namedIn reports whether a text holds the plugin's name or an alias anywhere.
func (e *entry) namedIn(text string) bool {
	return strings.Contains(text, e.info.Name) || slices.ContainsFunc(e.info.Aliases, func(alias string) bool { return strings.Contains(text, alias) })
}

// Load returns a manager of the built-in plugins and of the folders' manifests.
// A plugin overrides an earlier one of its name. What goes wrong is told by
// Resolve.
func Load(folders ...Folder) *Manager {
	return load(Builtin(), folders)
}

func load(builtins []Plugin, folders []Folder) *Manager {
	m := &Manager{known: registry[*entry]{}}
	for _, p := range builtins {
		info := p.Info()
		m.known[info.Name] = &entry{plugin: p, info: info, origin: builtinOrigin, where: "the built-in one"}
	}
	for _, folder := range folders {
		files, err := folder.manifests()
		if err != nil {
			status, ok := errors.AsType[juju.Status](err)
			if !ok {
				status = juju.Blocked("cannot read the %s folder (%s): %v", folderName, folder.Origin, err)
			}
			m.problems = append(m.problems, status)
			m.unread = append(m.unread, folder.Origin)
		}
		for _, file := range files {
			found, err := readManifest(folder, file)
			if found.info.Name == "" {
				// The file's name is only a guess at which plugin is missing.
				found.info.Name = strings.TrimSuffix(file.Name(), path.Ext(file.Name()))
				m.unread = append(m.unread, folder.Origin)
			}
			m.add(found, folder.Origin, folder.path(file.Name()), err)
		}
	}
	return m
}

func (m *Manager) add(found *manifest, origin, where string, fault error) {
	name := found.info.Name
	earlier := m.known[name]
	added := &entry{plugin: found, info: found.info, origin: origin, archives: found.archives, where: where}
	if fault != nil {
		status := juju.Blocked("fix the manifest %s: %v", where, fault)
		m.problems = append(m.problems, status)
		if earlier != nil {
			added = earlier
		}
		if added.broken = status; checkName(name) == nil {
			m.known[name] = added
		}
		return
	}
	if earlier != nil {
		m.warnings = append(m.warnings, fmt.Sprintf("plugin %q of %s overrides %s", name, where, earlier.where))
		// The operator's ways to name the plugin keep their meaning.
		found.info.Switch, found.info.Aliases = earlier.info.Switch, earlier.info.Aliases
		added.info = found.info
	}
	m.known[name] = added
}

// lookup finds a plugin by its name or an alias.
func (m *Manager) lookup(name string) *entry {
	if e, ok := m.known[name]; ok {
		return e
	}
	for _, other := range m.known.names() {
		if e := m.known[other]; slices.Contains(e.info.Aliases, name) {
			return e
		}
	}
	return nil
}

// Declared returns what a known plugin declares of a setting or keystore entry
// on a version of OpenSearch, whether or not that plugin is on or available.
func (m *Manager) Declared(version, key string) (Declaration, bool) {
	for _, name := range m.known.names() {
		info := m.known[name].info
		for _, d := range info.Keys {
			if matchKey(d.Key, key) && within(version, d.Versions) && within(version, info.Versions) {
				d.Key = key
				return d, true
			}
		}
	}
	return Declaration{}, false
}

func matchKey(pattern, key string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == key
	}
	return slices.EqualFunc(strings.Split(pattern, "."), strings.Split(key, "."), func(want, got string) bool {
		return want == "*" || want == got
	})
}

// ArchiveFor returns the archive that a known manifest gives of an OpenSearch
// plugin for a version of OpenSearch, or nil.
func (m *Manager) ArchiveFor(plugin, version string) *Archive {
	for _, name := range m.known.names() {
		if a := archiveFor(m.known[name].archives, version); a != nil && a.name == plugin {
			return a
		}
	}
	return nil
}

// Archive returns the archive that a known manifest gives with a digest, or nil.
func (m *Manager) Archive(sha256 string) *Archive {
	for _, name := range m.known.names() {
		for _, a := range m.known[name].archives {
			if a.digest == sha256 {
				return a
			}
		}
	}
	return nil
}
