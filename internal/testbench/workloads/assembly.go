package workloads

import (
	"archive/zip"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
)

// The folder assembled has the sources and other files of each plugin below, by its name.
//
//go:embed assembly.go assembled
var assemblySource embed.FS

// laterVersion is the only one at which some plugins' jars could be had. The types
// of that server which they name are in assembled/later-server.
const laterVersion = "3.8.0"

// Maven Central has no zip of these.
var (
	s3 = plugin{name: "repository-s3", version: Version3, assembly: &assembly{
		class: "org.opensearch.repositories.s3.S3RepositoryPlugin", jars: Version3,
	}}
	azure = plugin{name: "repository-azure", version: Version3, assembly: &assembly{
		class: "org.opensearch.repositories.azure.AzureRepositoryPlugin", jars: laterVersion,
	}}
	gcs = plugin{name: "repository-gcs", version: Version3, assembly: &assembly{
		class: "org.opensearch.repositories.gcs.GoogleCloudStoragePlugin", jars: laterVersion,
	}}
	neuralSearch = plugin{name: "opensearch-neural-search", version: Version3, assembly: &assembly{
		class: "standin.NeuralSearch", extends: knn3.name,
	}}
)

// An assembly says how to make a plugin's zip.
type assembly struct {
	class, extends string
	// jars is the version of the plugin's published jars, if it has any.
	jars string
}

const descriptor = `name=%s
description=Assembled for tests
version=%s
opensearch.version=%[2]s
java.version=21
classname=%s
extended.plugins=%s
has.native.controller=false
`

func (p plugin) assembledEntry() *entry {
	e := &entry{
		name: p.name + "-" + p.version + "-zip", recipe: textOf(assemblySource),
		needs: []*entry{serverEntry(p.version), jdk21.entry()},
		build: p.assemble,
	}
	if p.assembly.jars != "" {
		e.needs = append(e.needs, p.jarsEntry())
	}
	return e
}

var jarVersion = regexp.MustCompile(`-\d.*\.jar$`)

func (p plugin) assemble(ctx context.Context, s *store, dir string) error {
	content, lib := filepath.Join(dir, "content"), filepath.Join(s.dir(serverEntry(p.version)), "lib")
	t := &tree{root: content, err: copyAssembled(content, p.name)}
	if p.assembly.jars == laterVersion {
		t.failed(copyAssembled(content, "later-server"))
	}
	t.write("/plugin-descriptor.properties", fmt.Appendf(nil, descriptor, p.name, p.version, p.assembly.class, p.assembly.extends), 0o644)
	if p.assembly.jars != "" {
		// A class that is found twice stops a node.
		inServer := map[string]bool{}
		for _, name := range t.list(lib) {
			inServer[jarVersion.ReplaceAllString(name, "")] = true
		}
		jars := filepath.Join(s.dir(p.jarsEntry()), "jars")
		for _, name := range t.list(jars) {
			if !inServer[jarVersion.ReplaceAllString(name, "")] {
				t.add("/"+name, filepath.Join(jars, name))
			}
		}
	}
	if t.err != nil {
		return t.err
	}
	if err := compile(ctx, content, s.dir(jdk21.entry()), lib); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, p.file()))
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(content)), archive.Close(), file.Close(), os.RemoveAll(content))
}

func copyAssembled(dir, name string) error {
	files, err := fs.Sub(assemblySource, path.Join("assembled", name))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

const compileScript = `
ls *.java >/dev/null 2>&1 || exit 0
"$1/bin/javac" -proc:none -cp "$2/*" -d classes *.java
"$1/bin/jar" --create --file assembled.jar -C classes .
rm -r classes *.java
`

// compile replaces the Java sources in a folder by a jar.
func compile(ctx context.Context, dir, jdk, lib string) error {
	cmd := exec.CommandContext(ctx, "sh", "-ec", compileScript, "sh", jdk, lib)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot compile: %w\n%s", err, lastLines(string(output)))
	}
	return nil
}

const jarsProject = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId>
  <artifactId>%[1]s-jars</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.opensearch.plugin</groupId>
      <artifactId>%[1]s</artifactId>
      <version>%s</version>
    </dependency>
  </dependencies>
</project>
`

// jarsEntry holds a plugin's published jar, and those that it depends on.
func (p plugin) jarsEntry() *entry {
	project := fmt.Sprintf(jarsProject, p.name, p.assembly.jars)
	return &entry{
		name: p.name + "-" + p.assembly.jars, recipe: project, programs: []program{maven},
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
