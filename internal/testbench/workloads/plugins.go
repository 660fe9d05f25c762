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

// A plugin is a released archive in Maven Central.
type plugin struct {
	name, version, sha256 string
}

func (p plugin) file() string {
	return p.name + "-" + p.version + ".zip"
}

func (p plugin) entry() *entry {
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
		switch {
		case filepath.Dir(name) == "config":
			path = filepath.Join(img.layout.config, p.name, entry.Name())
		case filepath.Ext(name) == ".sh":
			mode = 0o755
		case name == "plugin-descriptor.properties":
			data = descriptorVersion.ReplaceAll(data, []byte("opensearch.version="+img.version))
		}
		t.write(path, data, mode)
		return nil
	}))
}

const s3Project = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId>
  <artifactId>repository-s3-jars</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.opensearch.plugin</groupId>
      <artifactId>repository-s3</artifactId>
      <version>%s</version>
    </dependency>
  </dependencies>
</project>
`

const s3Descriptor = `name=repository-s3
description=S3 snapshot repositories, assembled from the published jars
version=%[1]s
opensearch.version=%[1]s
java.version=21
classname=org.opensearch.repositories.s3.S3RepositoryPlugin
has.native.controller=false
`

const s3Policy = `grant {
  permission java.net.SocketPermission "*", "connect,resolve";
  permission java.net.NetPermission "getProxySelector";
  permission java.lang.RuntimePermission "accessDeclaredMembers";
  permission java.lang.RuntimePermission "getClassLoader";
  permission java.lang.RuntimePermission "setContextClassLoader";
  permission java.lang.reflect.ReflectPermission "suppressAccessChecks";
  permission java.util.PropertyPermission "*", "read,write";
  permission java.io.FilePermission "config", "read";
};
`

// s3Entry holds the jars of repository-s3, which Maven Central has no archive of.
func s3Entry(version string) *entry {
	project := fmt.Sprintf(s3Project, version)
	return &entry{
		name: "repository-s3-" + version, recipe: project, programs: []program{maven},
		build: func(ctx context.Context, _ *store, dir string) error {
			if err := os.Mkdir(dir, 0o755); err != nil {
				return err
			}
			pom := filepath.Join(dir, "pom.xml")
			if err := os.WriteFile(pom, []byte(project), 0o644); err != nil {
				return err
			}
			return mavenGoal(ctx, "copy-dependencies", "--file", pom, "-DincludeScope=runtime", "-DoutputDirectory="+filepath.Join(dir, "jars"))
		},
	}
}

var jarVersion = regexp.MustCompile(`-\d.*\.jar$`)

// addS3 leaves out the jars that the server has, since a class found twice stops a node.
func (img image) addS3(t *tree, jars string) {
	const dir = home + "/plugins/repository-s3"
	inServer := map[string]bool{}
	for _, name := range t.list(t.path(home + "/lib")) {
		inServer[jarVersion.ReplaceAllString(name, "")] = true
	}
	for _, name := range t.list(jars) {
		if !inServer[jarVersion.ReplaceAllString(name, "")] {
			t.add(filepath.Join(dir, name), filepath.Join(jars, name))
		}
	}
	t.write(dir+"/plugin-descriptor.properties", fmt.Appendf(nil, s3Descriptor, img.version), 0o644)
	t.write(dir+"/plugin-security.policy", []byte(s3Policy), 0o644)
}
