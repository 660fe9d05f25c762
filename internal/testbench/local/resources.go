package local

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/model"
)

// Resources are the resources that the operator names on a command line.
type Resources struct {
	// Values maps a resource to a file, to an image's name, or to an image's folder.
	Values map[string]string
	// Dir is where relative paths start.
	Dir string
	// Images, if set, is the folder of named images.
	Images string
}

// addResources finds images and keeps a copy of files, as the controller does.
func (m *Machine) addResources(charm *model.Charm, given Resources) (map[string]string, error) {
	added := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given.Values)) {
		value := given.Values[name]
		var err error
		switch declared, ok := charm.Resources[name]; {
		case !ok:
			added[name] = value // The model refuses it, and lists the valid names.
		case declared.IsImage():
			added[name], err = pod.FindImage(given.image(value))
		default:
			added[name], err = m.addFile(declared, given.absolute(value))
		}
		if err != nil {
			return nil, fmt.Errorf("cannot use resource %q: %w", name, err)
		}
	}
	return added, nil
}

func (r Resources) absolute(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(r.Dir, file)
}

func (r Resources) image(value string) string {
	switch {
	case strings.Contains(value, "/"):
		return r.absolute(value)
	case r.Images != "":
		return r.absolute(filepath.Join(r.Images, value))
	}
	return value
}

func (m *Machine) addFile(declared model.Resource, source string) (string, error) {
	if want := filepath.Ext(declared.Filename); want != "" && want != filepath.Ext(source) {
		return "", fmt.Errorf("incorrect extension on resource upload %q, expected %q", filepath.Base(source), want)
	}
	dir, err := m.newDir("resources")
	if err != nil {
		return "", err
	}
	stored := filepath.Join(dir, declared.Filename)
	return stored, copyFile(stored, source, 0o444)
}

// fetchResource is resource-get.
func (m *Machine) fetchResource(p model.Pod, name, value string) (string, error) {
	declared := p.Charm.Resources[name]
	file := path.Join("resources", name, cmp.Or(declared.Filename, "content.yaml"))
	target := filepath.Join(m.podDir(p), "agent", file)
	err := errors.Join(os.RemoveAll(target), os.MkdirAll(filepath.Dir(target), 0o755))
	switch {
	case err != nil:
	case declared.IsImage():
		err = os.WriteFile(target, fmt.Appendf(nil, "registrypath: %q\nusername: \"\"\npassword: \"\"\n", value), 0o644)
	default:
		err = os.Link(value, target)
	}
	if err != nil {
		return "", fmt.Errorf("could not download resource: %w", err)
	}
	return path.Join(model.AgentDir(p.Unit), file), nil
}

func copyFile(target, source string, mode fs.FileMode) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	if info, err := in.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file", source)
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
