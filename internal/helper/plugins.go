package helper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"opensearch-charm/internal/node"
)

const (
	pluginsDir    = node.Home + "/plugins"
	unloadedDir   = node.Dir + "/unloaded"
	installedFile = node.Dir + "/installed.json"
)

// installed records the plugins that the launcher added to the image's. A plugin
// is in it from before its first file is there until after its last has gone, so a
// launcher may be killed at any point.
type installed map[string]installation

// FormatVersion implements stored.Format.
func (installed) FormatVersion() int { return 1 }

type installation struct {
	// SHA256 is that of the zip, and empty unless the plugin is whole.
	SHA256 string `json:"sha256"`
	// Dirs is what the installation added to the plugins folder.
	Dirs []string `json:"dirs"`
	// Before is what that folder held, while the tool runs. A zip can give its
	// folder any name.
	Before []string `json:"before,omitzero"`
}

// arrangePlugins makes the plugins folder match the inputs. It runs just before
// the node starts, so jars never move under a running JVM, and a rollback of the
// inputs is a rollback of the folder.
func (c container) arrangePlugins(ctx context.Context, image node.Image, inputs node.Inputs) error {
	if err := sweep(c.root + pluginsDir); err != nil {
		return fmt.Errorf("cannot clean the plugins folder: %w", err)
	}
	have := installed{}
	known, err := load[installed](c.root + installedFile)
	if err != nil {
		return err
	}
	maps.Copy(have, known)
	// First, since a plugin that moves back would pass for part of an installation
	// that was cut short.
	for name, plugin := range known {
		if plugin.SHA256 == "" || plugin.SHA256 != inputs.Install[name] {
			if err := c.uninstall(have, name); err != nil {
				return fmt.Errorf("cannot remove plugin %s: %w", name, err)
			}
		}
	}
	for name, plugin := range image.Plugins {
		if filepath.Dir(plugin.Dir) != pluginsDir {
			continue
		}
		from, to := filepath.Join(c.root+unloadedDir, filepath.Base(plugin.Dir)), c.root+plugin.Dir
		if slices.Contains(inputs.Unload, name) {
			from, to = to, from
		}
		if err := move(from, to, c.root+unloadedDir, os.Rename); err != nil {
			return fmt.Errorf("cannot move plugin %s: %w", name, err)
		}
	}

	// The tool refuses a plugin before one that it extends, so try those that
	// fail again for as long as some other succeeds.
	for {
		var failures error
		before := len(have)
		for _, name := range slices.Sorted(maps.Keys(inputs.Install)) {
			if _, done := have[name]; done {
				continue
			}
			if err := c.install(ctx, image, have, name, inputs.Install[name]); err != nil {
				failures = errors.Join(failures, fmt.Errorf("cannot install plugin %s: %w", name, err))
				if err := c.uninstall(have, name); err != nil {
					return errors.Join(failures, err)
				}
			}
		}
		if failures == nil || len(have) == before {
			return failures
		}
	}
}

func (c container) install(ctx context.Context, image node.Image, have installed, name, sha256 string) error {
	if err := c.giveToNode(image, pluginsDir, node.Home+"/bin"); err != nil {
		return err
	}
	// The tool refuses a folder that is there, as after an installation by hand.
	if err := c.removePluginDirs([]string{name}); err != nil {
		return err
	}
	before, err := c.pluginDirsBut(nil)
	if err != nil {
		return err
	}
	have[name] = installation{Dirs: []string{name}, Before: before}
	if err := store(c.root+installedFile, have); err != nil {
		return err
	}
	cmd := c.command(ctx, image, "opensearch-plugin", "install", "--batch", "--silent", "file://"+c.root+node.Archive(sha256))
	output := c.capture(cmd)
	if err := cmd.Run(); err != nil {
		return output.explain(err)
	}
	added, err := c.pluginDirsBut(before)
	if err != nil {
		return err
	}
	have[name] = installation{SHA256: sha256, Dirs: added}
	return store(c.root+installedFile, have)
}

func (c container) uninstall(have installed, name string) error {
	dirs := have[name].Dirs
	if before := have[name].Before; before != nil {
		added, err := c.pluginDirsBut(before)
		if err != nil {
			return err
		}
		dirs = append(added, dirs...)
	}
	have[name] = installation{Dirs: dirs}
	if err := store(c.root+installedFile, have); err != nil {
		return err
	}
	if err := c.removePluginDirs(dirs); err != nil {
		return err
	}
	delete(have, name)
	return store(c.root+installedFile, have)
}

// pluginDirsBut lists the plugins folder less some names. The list is not nil.
func (c container) pluginDirsBut(names []string) ([]string, error) {
	entries, err := os.ReadDir(c.root + pluginsDir)
	dirs := []string{}
	for _, entry := range entries {
		if !slices.Contains(names, entry.Name()) {
			dirs = append(dirs, entry.Name())
		}
	}
	return dirs, err
}

func (c container) removePluginDirs(dirs []string) error {
	for _, dir := range dirs {
		for _, parent := range []string{pluginsDir, node.Home + "/bin"} {
			// Only a folder in bin is a plugin's: the files are OpenSearch's own.
			path := filepath.Join(c.root+parent, dir)
			if info, err := os.Stat(path); err != nil || !info.IsDir() {
				continue
			}
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
}
