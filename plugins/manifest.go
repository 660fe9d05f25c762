package plugins

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"opensearch-charm/internal/setting"
)

// format reads the manifests of one version into m. A manifest chooses its
// format by that version, and so means the same at every site.
type format func(m *manifest, folder Folder, root *setting.Node) error

var formats = registry[format]{}

// manifest is a plugin that a file describes.
type manifest struct {
	info     Info
	rules    []rule
	archives []*Archive
	// additions put objects and files into the diff of a plugin that is on.
	additions []func(Input, *Diff) error
	// large holds the files that lie beside the manifest, by digest.
	large map[string]*File
}

// rule gives one key its value.
type rule struct {
	Declaration
	// render gives the value while the plugin is on. Nil deletes the key.
	render func(Input) (*Value, error)
	// whenOff is the value while the plugin is off.
	whenOff *Value
}

// readManifest reads one file. After an error, the manifest has only its name,
// if that can be found.
func readManifest(folder Folder, file fs.DirEntry) (*manifest, error) {
	m := new(manifest)
	if info, err := file.Info(); err == nil && info.Size() > setting.MaxSize {
		return m, fmt.Errorf("it is larger than the limit of %d KiB", setting.MaxSize>>10)
	}
	data, err := fs.ReadFile(folder.FS, file.Name())
	if err != nil {
		return m, err
	}
	if err := m.parse(folder, string(data)); err != nil {
		return &manifest{info: Info{Name: nameIn(string(data))}}, err
	}
	return m, nil
}

// nameIn finds the name in a manifest that may not even be YAML.
func nameIn(text string) string {
	candidates := []string{text}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "name:") {
			candidates = append(candidates, line)
			break
		}
	}
	for _, candidate := range candidates {
		if root, err := setting.Parse(candidate); err == nil {
			if field, ok := fieldOf(root, "name"); ok && checkName(field.Value.Text) == nil {
				return field.Value.Text
			}
		}
	}
	return ""
}

func fieldOf(node *setting.Node, key string) (setting.Field, bool) {
	for _, field := range node.Fields {
		if field.Key == key {
			return field, true
		}
	}
	return setting.Field{Key: key, Line: node.Line, Value: new(setting.Node)}, false
}

func (m *manifest) parse(folder Folder, text string) error {
	root, err := setting.Parse(text)
	if err != nil {
		return err
	}
	version, _ := fieldOf(root, "format")
	read, ok := formats[version.Value.Text]
	if !ok {
		return version.Errorf("give a format that this charm reads (%s), or refresh the charm", strings.Join(formats.names(), ", "))
	}
	return read(m, folder, root)
}

func (m *manifest) Info() Info {
	return m.info
}

func (m *manifest) Diff(_ context.Context, in Input) (Diff, error) {
	diff := Diff{Settings: map[string]*Value{}, Secrets: map[string][]byte{}}
	if in.Enabled {
		diff.Install = archiveFor(m.archives, in.Version)
		for _, add := range m.additions {
			if err := add(in, &diff); err != nil {
				return Diff{}, err
			}
		}
	}
	for _, r := range m.rules {
		if !in.Within(r.Versions) {
			continue
		}
		var value *Value
		var err error
		if in.Enabled {
			value, err = r.render(in)
		} else if m.info.Needs == "" || in.Has(m.info.Needs) {
			// A plugin that leaves with its zip takes its keys along.
			value = r.whenOff
		}
		switch {
		case err != nil:
			return Diff{}, fmt.Errorf("%q: %w", r.Key, err)
		case !r.Kind.secure():
			diff.Settings[r.Key] = value
		case value == nil:
			diff.Secrets[r.Key] = nil
		case value.IsList():
			return Diff{}, fmt.Errorf("%q: a keystore entry cannot be a list: use join in its template", r.Key)
		default:
			diff.Secrets[r.Key] = append([]byte{}, value.String()...)
		}
	}
	return diff, nil
}

// archiveFor returns the first archive that is meant for a version, or nil.
func archiveFor(archives []*Archive, version string) *Archive {
	for _, a := range archives {
		if within(version, a.versions) {
			return a
		}
	}
	return nil
}
