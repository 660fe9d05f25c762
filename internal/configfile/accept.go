package configfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// Rules decide which files the nodes get.
type Rules struct {
	// App is the application that declares.
	App string
	// Digest is keyed, since a file may be secret.
	Digest func(values ...string) string
	// Unknown reports whether nobody can tell what a source wants now.
	Unknown func(source string) bool
	// Admit may refuse a file that is new or has changed.
	Admit func(path string, content []byte) error
}

// Accepted is the outcome. A file with a fault is in it as it was before.
type Accepted struct {
	Files node.Files
	// Contents holds, by digest, the declared files that are not large.
	Contents map[string][]byte
	Faults   []error
	// Inherited names the sources whose files stay as another application declared them.
	Inherited []string
}

// Accept works out the files from those that the nodes have. It removes none, but marks them Dropped.
func (r Rules) Accept(last node.Files, sources []Source) Accepted {
	a := Accepted{Files: node.Files{}, Contents: map[string][]byte{}}
	byName, declaring := map[string]Source{}, map[string][]Source{}
	for _, source := range sources {
		byName[source.Name] = source
		for path := range source.Files {
			declaring[path] = append(declaring[path], source)
		}
	}
	for path, file := range last {
		held := false
		for _, name := range file.By {
			inherited := file.App != r.App && byName[name].Files == nil
			if held = held || inherited || byName[name].Partial || r.Unknown(name); inherited && !file.Dropped {
				a.Inherited = append(a.Inherited, name)
			}
		}
		file.Dropped = declaring[path] == nil && (file.Dropped || !held)
		a.Files[path] = file
	}
	a.Inherited = slices.Compact(slices.Sorted(slices.Values(a.Inherited)))
	if len(declaring) > MaxFiles {
		a.Faults = []error{juju.Blocked("%d files are declared, and the limit is %d: drop some; until then all stay as they are", len(declaring), MaxFiles).UntilEvent()}
		a.Files = last
		return a
	}
	before := maps.Clone(a.Files)
	for _, path := range slices.Sorted(maps.Keys(declaring)) {
		if err := r.add(&a, path, declaring[path]); errors.As(err, new(juju.Status)) {
			a.Faults = append(a.Faults, err)
		} else if err != nil {
			a.Faults = append(a.Faults, juju.Blocked("fix %q: %v", path, err).UntilEvent())
		}
	}
	// Dropped files count, and so they are let go even when the new ones have no room yet.
	if total := totalSize(a.Files); total > MaxTotal {
		a.Files, a.Contents = before, nil
		a.Faults = append(a.Faults, juju.Blocked("the files have %d KiB, and the limit is %d: put large ones in the plugins resource; until then none changes",
			(total+1023)>>10, MaxTotal>>10).UntilEvent())
	}
	return a
}

func totalSize(files node.Files) (total int) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

func (r Rules) add(a *Accepted, path string, sources []Source) error {
	var file node.File
	for _, source := range sources {
		if source.Files[path] == nil {
			// Its reader has told of the mistake.
			return nil
		}
		other, err := r.describe(source.Files[path])
		if err != nil {
			return err
		}
		if file.By != nil && other.Digest != file.Digest {
			return fmt.Errorf("remove one of two, since %s and %s declare it differently", file.By[0], source.Name)
		}
		other.By = slices.Concat(file.By, []string{source.Name})
		file = other
	}
	if a.Files[path].Digest != file.Digest {
		if err := errors.Join(CheckPath(path), checkNesting(a.Files, path)); err != nil {
			return err
		}
		content, err := sources[0].Files[path].Read()
		if err == nil && file.Size <= MaxTotal {
			err = r.Admit(path, content)
		}
		if err != nil {
			return err
		}
	}
	if !file.Large {
		content, err := sources[0].Files[path].Read()
		if err != nil {
			return err
		}
		a.Contents[file.Digest] = content
	}
	a.Files[path] = file
	return nil
}

func (r Rules) describe(content Content) (node.File, error) {
	if digest := content.SHA256(); digest != "" {
		return node.File{App: r.App, Digest: digest, Large: true}, nil
	}
	text, err := content.Read()
	return node.File{App: r.App, Digest: r.Digest(string(text)), Size: len(text)}, err
}

func checkNesting(files node.Files, path string) error {
	for _, other := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(path, other+"/") || strings.HasPrefix(other, path+"/") {
			return fmt.Errorf("use another path, since with %s one name would be both a file and a folder", other)
		}
	}
	return nil
}
