package helper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"opensearch-charm/internal/node"
)

const (
	pluginsDir    = node.Home + "/plugins"
	unloadedDir   = node.Dir + "/unloaded"
	installedFile = node.Dir + "/installed.json"
	movingName    = ".moving"
)

// installed records the plugins that the launcher added to the image's.
type installed map[string]installation

// FormatVersion implements stored.Format.
func (installed) FormatVersion() int { return 1 }

type installation struct {
	SHA256 string `json:"sha256"`
	// Dirs is what the installation added to the plugins folder.
	Dirs []string `json:"dirs"`
}

// arrangePlugins makes the plugins folder match the inputs. It runs just before
// the node starts, so jars never move under a running JVM, and a rollback of the
// inputs is a rollback of the folder.
func arrangePlugins(ctx context.Context, image node.Image, inputs node.Inputs, out io.Writer) error {
	if err := sweep(pluginsDir); err != nil {
		return fmt.Errorf("cannot clean the plugins folder: %w", err)
	}
	for name, plugin := range image.Plugins {
		if filepath.Dir(plugin.Dir) != pluginsDir {
			continue
		}
		from, to := filepath.Join(unloadedDir, filepath.Base(plugin.Dir)), plugin.Dir
		if slices.Contains(inputs.Unload, name) {
			from, to = to, from
		}
		if err := move(from, to, unloadedDir, os.Rename); err != nil {
			return fmt.Errorf("cannot move plugin %s: %w", name, err)
		}
	}

	have, err := load[installed](installedFile)
	if err != nil || len(have) == 0 && len(inputs.Install) == 0 {
		return err
	}
	kept := installed{}
	for name, known := range have {
		if known.SHA256 == inputs.Install[name] {
			kept[name] = known
			continue
		}
		if err := uninstall(name, known); err != nil {
			return err
		}
	}
	// The tool refuses a plugin before one that it extends, so try those that
	// fail again for as long as some other succeeds.
	for {
		var failures error
		before := len(kept)
		for _, name := range slices.Sorted(maps.Keys(inputs.Install)) {
			if _, done := kept[name]; !done {
				failures = errors.Join(failures, install(ctx, image, name, inputs.Install[name], kept, out))
			}
		}
		if failures == nil || len(kept) == before {
			return errors.Join(failures, store(installedFile, kept))
		}
	}
}

func install(ctx context.Context, image node.Image, name, sha256 string, kept installed, out io.Writer) error {
	// A launcher that was stopped midway may have left the folder behind.
	if err := uninstall(name, installation{Dirs: []string{name}}); err != nil {
		return err
	}
	before, err := os.ReadDir(pluginsDir)
	if err != nil {
		return err
	}
	cmd := command(ctx, image, "opensearch-plugin", "install", "--batch", "--silent", "file://"+node.Archive(sha256))
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("cannot install plugin %s: %w", name, err)
	}
	after, err := os.ReadDir(pluginsDir)
	if err != nil {
		return err
	}
	added := installation{SHA256: sha256}
	for _, entry := range after {
		if !slices.ContainsFunc(before, func(old fs.DirEntry) bool { return old.Name() == entry.Name() }) {
			added.Dirs = append(added.Dirs, entry.Name())
		}
	}
	kept[name] = added
	return store(installedFile, kept)
}

func uninstall(name string, known installation) error {
	for _, dir := range known.Dirs {
		for _, parent := range []string{pluginsDir, node.Home + "/bin"} {
			// Only a folder in bin is a plugin's: the files are OpenSearch's own.
			if info, err := os.Stat(filepath.Join(parent, dir)); err != nil || !info.IsDir() {
				continue
			}
			if err := os.RemoveAll(filepath.Join(parent, dir)); err != nil {
				return fmt.Errorf("cannot remove plugin %s: %w", name, err)
			}
		}
	}
	return nil
}

// sweep removes what an interrupted move or installation left, since OpenSearch
// takes every folder there for a plugin.
func sweep(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.Name() == movingName || strings.HasPrefix(entry.Name(), ".installing-") {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// move renames a folder, if it is there, to or from the folder unloaded. A folder
// of the image itself cannot be renamed on an overlay, so it is copied. Wherever
// that is cut short, a plugin's folder in unloaded is whole.
func move(from, to, unloaded string, rename func(from, to string) error) error {
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(unloaded, 0o755); err != nil {
		return err
	}
	unloading := filepath.Dir(to) == unloaded
	if _, err := os.Stat(to); err == nil {
		if unloading {
			return os.RemoveAll(from)
		}
		if err := os.RemoveAll(to); err != nil {
			return err
		}
	}
	if err := rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	partial, discarded := filepath.Join(filepath.Dir(to), movingName), filepath.Join(unloaded, movingName)
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(discarded)); err != nil {
		return err
	}
	if err := os.CopyFS(partial, os.DirFS(from)); err != nil {
		return err
	}
	if err := rename(partial, to); err != nil {
		return err
	}
	if unloading {
		return os.RemoveAll(from)
	}
	if err := rename(from, discarded); err != nil {
		return err
	}
	return os.RemoveAll(discarded)
}
