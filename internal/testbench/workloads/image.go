package workloads

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"

	"opensearch-charm/internal/testbench/local/pod"
)

// The code that shapes an image is part of its recipe.
//
//go:embed archives.go image.go plugins.go tree.go jvm.go
var recipeSource embed.FS

const (
	home        = "/usr/share/opensearch"
	optionsFile = "/jvm.options.d/test-image.options"
)

// A layout is where a family of released images keeps things, and as whom.
type layout struct {
	user               string
	uid                int
	config, data, logs string
}

var (
	official = layout{user: "opensearch", uid: 1000, config: home + "/config", data: home + "/data", logs: home + "/logs"}
	rock     = layout{user: "_daemon_", uid: 584792, config: "/etc/opensearch", data: "/var/lib/opensearch", logs: "/var/log/opensearch"}
)

type image struct {
	name    string
	version string
	jdk     jdk
	layout  layout
	plugins []plugin
	s3      bool
	// archives pay for the time that they take to make only in an image that many tests start.
	archives bool
}

func (img image) javaHome() string {
	if img.layout == rock {
		return fmt.Sprintf("/usr/lib/jvm/java-%d-openjdk-%s", img.jdk.major, runtime.GOARCH)
	}
	return home + "/jdk"
}

func sourceText() string {
	var text strings.Builder
	names, _ := fs.Glob(recipeSource, "*") // Embedded files cannot fail to be read.
	for _, name := range names {
		data, _ := recipeSource.ReadFile(name)
		text.Write(data)
	}
	return text.String()
}

// serverEntry is the server without plugins, owned as in the official image so
// that images can share its files.
func serverEntry(version string) *entry {
	packages := condaEntry("opensearch-"+version+"-package", "--no-deps", "opensearch="+version)
	return &entry{
		name: "opensearch-" + version, recipe: sourceText(), needs: []*entry{packages},
		build: func(_ context.Context, s *store, dir string) error {
			t := &tree{root: dir, owner: official.uid}
			t.add("/", filepath.Join(s.dir(packages), "libexec/opensearch"))
			t.vacate("/logs")
			return t.err
		},
	}
}

func (img image) entry() *entry {
	e := &entry{
		name:   "image-" + img.name,
		recipe: fmt.Sprintln(img, img.jvmOptions(), sourceText()),
		needs:  []*entry{bwrapEntry(), serverEntry(img.version), img.jdk.entry()},
		build:  img.build,
	}
	for _, p := range img.plugins {
		e.needs = append(e.needs, p.entry())
	}
	if img.s3 {
		e.needs = append(e.needs, s3Entry(img.version))
	}
	return e
}

func (img image) build(ctx context.Context, s *store, dir string) error {
	l := img.layout
	t := &tree{root: dir}
	t.mkdir("/usr/share")
	t.write("/etc/passwd", fmt.Appendf(nil, "%s:x:%d:%[2]d::%s:/bin/bash\n", l.user, l.uid, home), 0o644)
	t.write("/etc/group", fmt.Appendf(nil, "%s:x:%d:\n", l.user, l.uid), 0o644)
	if l == rock {
		t.mkdir("/var/lib", "/var/log", filepath.Dir(img.javaHome()))
	}

	t.owner = l.uid
	t.mkdir(home+"/plugins", l.data, l.logs)
	server := s.dir(serverEntry(img.version))
	for _, name := range t.list(server) {
		dest := filepath.Join(home, name)
		if name == "config" {
			dest = l.config
		}
		t.add(dest, filepath.Join(server, name))
	}
	t.add(img.javaHome(), s.dir(img.jdk.entry()))
	for _, p := range img.plugins {
		img.addPlugin(t, p, filepath.Join(s.dir(p.entry()), p.file()))
	}
	if img.s3 {
		img.addS3(t, filepath.Join(s.dir(s3Entry(img.version)), "jars"))
	}
	t.write(l.config+optionsFile, []byte(img.jvmOptions()), 0o644)

	tools := pod.Tools{Bwrap: filepath.Join(s.dir(bwrapEntry()), "bin/bwrap")}
	if l == rock {
		img.finishRock(ctx, t, tools)
	}
	if img.archives {
		img.addArchives(ctx, t, tools)
	}
	return t.err
}

func (img image) finishRock(ctx context.Context, t *tree, tools pod.Tools) {
	l := img.layout
	trustStore := l.config + "/certificates/cacerts.p12"
	t.mkdir("/usr/share/tmp")
	t.symlink(strings.TrimSuffix(img.javaHome(), "-"+runtime.GOARCH), filepath.Base(img.javaHome()))
	t.edit(l.config+"/opensearch.yml", func(text string) string {
		return text + fmt.Sprintf("path.data: %s\npath.logs: %s\n", l.data, l.logs)
	})
	t.edit(l.config+"/jvm.options", func(text string) string {
		text = strings.NewReplacer("=logs/", "="+l.logs+"/", ":logs/", ":"+l.logs+"/", "HeapDumpPath=data", "HeapDumpPath="+l.data).Replace(text)
		return text + "\n-Djavax.net.ssl.trustStore=" + trustStore + "\n-Djavax.net.ssl.trustStorePassword=changeit\n"
	})
	img.produce(t, tools, func(w *workshop) error {
		return w.run(ctx, img.javaHome()+"/bin/keytool", "-importkeystore", "-noprompt",
			"-srckeystore", img.javaHome()+"/lib/security/cacerts", "-srcstorepass", "changeit",
			"-destkeystore", outDir+"/cacerts.p12", "-deststorepass", "changeit", "-deststoretype", "PKCS12")
	}, trustStore)
}
