package workloads

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// A plugin is a zip that opensearch-plugin could install.
type plugin struct {
	name, version string
	// sha256 is that of a zip in Maven Central. One that is not there has an assembly.
	sha256   string
	assembly *assembly
}

func (p plugin) file() string {
	return p.name + "-" + p.version + ".zip"
}

func (p plugin) entry() *entry {
	if p.assembly != nil {
		return p.assembledEntry()
	}
	return &entry{
		name: p.name + "-" + p.version, recipe: p.sha256, programs: []program{maven},
		build: func(ctx context.Context, _ *store, dir string) error {
			artifact := fmt.Sprintf("-Dartifact=org.opensearch.plugin:%s:%s:zip", p.name, p.version)
			if err := mavenGoal(ctx, "copy", artifact, "-DoutputDirectory="+dir); err != nil {
				return err
			}
			return p.verify(dir)
		},
	}
}

func (p plugin) verify(dir string) error {
	data, err := os.ReadFile(filepath.Join(dir, p.file()))
	if err != nil {
		return err
	}
	if sum := sha256.Sum256(data); hex.EncodeToString(sum[:]) != p.sha256 {
		return fmt.Errorf("%s has SHA-256 %x, not %s; remove it from Maven's local repository and try again", p.file(), sum, p.sha256)
	}
	return nil
}

var descriptorVersion = regexp.MustCompile(`(?m)^opensearch\.version=.*$`)

// addPlugin unpacks a plugin as opensearch-plugin would, with its config folder
// moved into the node's, and declares it fit for the image's version.
func (img image) addPlugin(t *tree, p plugin, archive string) {
	reader, err := zip.OpenReader(archive)
	if t.failed(err) {
		return
	}
	defer reader.Close()
	dir := home + "/plugins/" + p.name
	t.failed(fs.WalkDir(reader, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(reader, name)
		if err != nil {
			return err
		}
		path, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		t.owner = img.layout.programOwner
		switch {
		case filepath.Dir(name) == "config":
			path, t.owner = filepath.Join(img.layout.config, p.name, entry.Name()), img.layout.uid
		case filepath.Ext(name) == ".sh":
			mode = 0o755
		case name == "plugin-descriptor.properties":
			data = descriptorVersion.ReplaceAll(data, []byte("opensearch.version="+img.version))
		}
		t.write(path, data, mode)
		return nil
	}))
}
