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
	user string
	uid  int
	// programOwner owns the JDK and what lies in the home.
	programOwner       int
	config, data, logs string
}

var (
	official = layout{user: "opensearch", uid: 1000, programOwner: 1000, config: home + "/config", data: home + "/data", logs: home + "/logs"}
	rock     = layout{user: "_daemon_", uid: 584792, config: "/etc/opensearch", data: "/var/lib/opensearch", logs: "/var/log/opensearch"}
)

type image struct {
	name    string
	version string
	jdk     jdk
	layout  layout
	plugins []plugin
	// archives pay for the time that they take to make only in an image that many tests start.
	archives bool
}

func (img image) javaHome() string {
	if img.layout == rock {
		return fmt.Sprintf("/usr/lib/jvm/java-%d-openjdk-%s", img.jdk.major, runtime.GOARCH)
	}
	return home + "/jdk"
}

func sourceText() string { return textOf(recipeSource) }

// textOf joins embedded files, which cannot fail to be read.
func textOf(files embed.FS) string {
	var text strings.Builder
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := files.ReadFile(name)
		text.Write(data)
		return nil
	})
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
		recipe: fmt.Sprintln(img.jdk, img.layout, img.archives, img.jvmOptions(), sourceText()),
		needs:  []*entry{bwrapEntry(), serverEntry(img.version), img.jdk.entry()},
		build:  img.build,
	}
	for _, p := range img.plugins {
		e.needs = append(e.needs, p.entry())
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
	t.mkdir(home, l.data, l.logs)
	server := s.dir(serverEntry(img.version))
	t.add(l.config, filepath.Join(server, "config"))
	t.write(l.config+optionsFile, []byte(img.jvmOptions()), 0o644)

	t.owner = l.programOwner
	t.mkdir(home + "/plugins")
	for _, name := range t.list(server) {
		if name != "config" {
			t.add(filepath.Join(home, name), filepath.Join(server, name))
		}
	}
	t.add(img.javaHome(), s.dir(img.jdk.entry()))
	for _, p := range img.plugins {
		img.addPlugin(t, p, filepath.Join(s.dir(p.entry()), p.file()))
	}

	t.owner = l.uid
	tools := pod.Tools{Bwrap: filepath.Join(s.dir(bwrapEntry()), "bin/bwrap")}
	if l == rock {
		img.finishRock(ctx, t, tools)
	} else {
		t.write(l.config+"/log4j2.properties", []byte(consoleLogging), 0o644)
	}
	if img.archives {
		img.addArchives(ctx, t, tools)
	}
	return t.err
}

// consoleLogging stands for the official image's configuration, which writes no file.
const consoleLogging = `appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = [%d{ISO8601}][%-5p][%-25c{1.}] [%node_name]%marker %m%n
rootLogger.level = info
rootLogger.appenderRef.out.ref = out
`

// rockLayer is copied into Pebble's plan when Juju starts the container. The script
// that it names would start a node with no security, and is left out.
const rockLayer = `services:
  opensearch: {override: replace, startup: enabled, command: /bin/bash /bin/start.sh}
`

// finishRock leaves jvm.options naming the folders logs and data in the home, which
// has neither: in the rock only that script mends it.
func (img image) finishRock(ctx context.Context, t *tree, tools pod.Tools) {
	l := img.layout
	trustStore := l.config + "/certificates/cacerts.p12"
	for _, dir := range []string{home, "/usr/share/tmp", l.config, filepath.Dir(trustStore), l.data, l.logs} {
		t.mkdir(dir)
		t.own(dir, 0o770)
	}
	t.edit(l.config+"/jvm.options", func(text string) string {
		return text + "\n-Djavax.net.ssl.trustStore=" + trustStore + "\n-Djavax.net.ssl.trustStorePassword=changeit\n"
	})
	img.produce(t, tools, func(w *workshop) error {
		return w.run(ctx, img.javaHome()+"/bin/keytool", "-importkeystore", "-noprompt",
			"-srckeystore", img.javaHome()+"/lib/security/cacerts", "-srcstorepass", "changeit",
			"-destkeystore", outDir+"/cacerts.p12", "-deststorepass", "changeit", "-deststoretype", "PKCS12")
	}, trustStore)
	t.own(trustStore, 0o660)

	t.owner = 0
	t.symlink(strings.TrimSuffix(img.javaHome(), "-"+runtime.GOARCH), filepath.Base(img.javaHome()))
	t.write("/var/lib/pebble/default/layers/001-rockcraft-opensearch-charmed.yaml", []byte(rockLayer), 0o644)
}
