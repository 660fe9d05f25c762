package pod

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Tools holds the absolute paths of the programs that containers need.
type Tools struct {
	Pebble string
	Bwrap  string
}

// CacheDir returns the folder that holds the tools and images of the current user.
func CacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("cannot find the user's cache folder: %w", err)
	}
	return filepath.Join(dir, "juju-local"), nil
}

// FindTools finds Pebble and bubblewrap. For each it tries its variable
// (JUJU_LOCAL_PEBBLE, JUJU_LOCAL_BWRAP), the cache's bin folder, then PATH.
func FindTools() (Tools, error) {
	pebble, err := FindTool("pebble", "JUJU_LOCAL_PEBBLE")
	if err != nil {
		return Tools{}, err
	}
	bwrap, err := FindTool("bwrap", "JUJU_LOCAL_BWRAP")
	if err != nil {
		return Tools{}, err
	}
	help, err := exec.Command(bwrap, "--help").Output()
	if err != nil {
		return Tools{}, fmt.Errorf(`cannot run %s: %w; run "make workloads" to install bubblewrap`, bwrap, err)
	}
	if !bytes.Contains(help, []byte("--tmp-overlay")) {
		return Tools{}, fmt.Errorf(`cannot use %s: it has no overlay support; run "make workloads" to install bubblewrap 0.11`, bwrap)
	}
	return Tools{Pebble: pebble, Bwrap: bwrap}, nil
}

// FindTool finds a program by its variable, in the cache's bin folder, or on PATH.
func FindTool(name, variable string) (string, error) {
	if path := os.Getenv(variable); path != "" {
		found, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("cannot use %s from %s: %w; correct or unset the variable", name, variable, err)
		}
		return filepath.Abs(found)
	}
	candidates := []string{name}
	if cache, err := CacheDir(); err == nil {
		candidates = []string{filepath.Join(cache, "bin", name), name}
	}
	for _, candidate := range candidates {
		if found, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(found)
		}
	}
	return "", fmt.Errorf(`cannot find %s: run "make workloads", or set %s to its path`, name, variable)
}

// FindImage returns the absolute folder of an image, with links resolved. An
// argument with a slash is a path. Any other is a name in JUJU_LOCAL_IMAGES,
// which defaults to the cache's images folder.
func FindImage(nameOrPath string) (string, error) {
	if strings.Contains(nameOrPath, "/") {
		dir, err := realDir(nameOrPath)
		if err != nil {
			return "", fmt.Errorf("cannot find image %q: %w; give the name of a local image or the path of a folder tree", nameOrPath, err)
		}
		return dir, nil
	}
	images := os.Getenv("JUJU_LOCAL_IMAGES")
	if images == "" {
		cache, err := CacheDir()
		if err != nil {
			return "", err
		}
		images = filepath.Join(cache, "images")
	}
	entries, _ := os.ReadDir(images) // A missing folder holds no images.
	var names []string
	for _, entry := range entries {
		dir, err := realDir(filepath.Join(images, entry.Name()))
		if err != nil || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if entry.Name() == nameOrPath {
			return dir, nil
		}
		names = append(names, entry.Name())
	}
	known := "no images"
	if len(names) > 0 {
		known = strings.Join(names, ", ")
	}
	return "", fmt.Errorf(`cannot find image %q: %s has %s; run "make workloads", or give the path of a folder tree`, nameOrPath, images, known)
}

func realDir(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", path)
	}
	return path, nil
}
