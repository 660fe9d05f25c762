package workloads

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/testbench/local/pod"
)

var (
	jdk21 = jdk{major: 21, version: "21.0.10"}
	jdk25 = jdk{major: 25, version: "25.0.2"}

	knn2 = plugin{name: "opensearch-knn", version: "2.19.1.0", sha256: "eab8c9818865bc035212eab5068cdacae164baa09d4c152f49b736d6f6b0e85c"}
	knn3 = plugin{name: "opensearch-knn", version: "3.5.0.0", sha256: "99fdf3ac9ef95974e276298b83a58532bf21ba13bd5fd96a4b59465b7e613309"}

	security2 = plugin{name: "opensearch-security", version: "2.19.1.0", sha256: "94a04f12ac6033902209fac1e4e512618d45beee604bbf0e42c3ed79c55220cf"}
	// The newest 3.x build that could be had; it runs on 3.5.
	security3 = plugin{name: "opensearch-security", version: "3.4.0.0", sha256: "fc164c084979f7f793d295b6bca56bf8bee76dafb762adef9f14fa872e0a7596"}

	images = []image{
		{name: Image2, version: Version2, jdk: jdk21, layout: official, plugins: []plugin{knn2, security2}, archives: true},
		{name: Image2Bare, version: Version2, jdk: jdk21, layout: official},
		{name: Image3, version: Version3, jdk: jdk25, layout: official, plugins: []plugin{knn3, neuralSearch, security3, s3}, archives: true},
		{name: Image3Rock, version: Version3, jdk: jdk21, layout: rock, plugins: []plugin{security3, azure, gcs, s3}},
		{name: Image3Stock, version: Version3, jdk: jdk25, layout: official, plugins: []plugin{knn3, neuralSearch, security3}},
	}
)

// A target is something to ask for by name: paths in the cache, each a link into the store.
type target struct {
	name  string
	links map[string]link
	// lint marks the tools that only "make lint" asks for.
	lint bool
}

type link struct {
	entry *entry
	path  string // Within the entry.
}

func catalog() []target {
	tool := func(name string, from *entry) target {
		return target{name: name, links: map[string]link{"bin/" + name: {from, "bin/" + name}}}
	}
	linter := func(name, version string) target {
		t := tool(name, condaEntry(name, name+"="+version))
		t.lint = true
		return t
	}
	pebble := tool("pebble", pebbleEntry())
	bwrap := tool("bwrap", bwrapEntry())
	targets := []target{pebble, bwrap}
	for _, img := range images {
		// An image is of no use without the tools that run it.
		links := map[string]link{"images/" + img.name: {entry: img.entry()}}
		maps.Copy(links, pebble.links)
		maps.Copy(links, bwrap.links)
		targets = append(targets, target{name: img.name, links: links})
	}
	return append(targets,
		target{name: "plugins", links: map[string]link{
			knnZipPath(Version2): {knn2.entry(), knn2.file()},
			knnZipPath(Version3): {knn3.entry(), knn3.file()},
			s3ZipPath:            {s3.entry(), s3.file()},
		}},
		tool("weed", condaEntry("seaweedfs", "seaweedfs=4.18")),
		tool("azurite-blob", azuriteEntry()),
		tool("fake-gcs-server", fakeGCSEntry()),
		kubernetesTarget(),
		prometheusTarget(),
		slapdTarget(),
		traefikTarget(),
		tool("tofu", condaEntry("opentofu", "opentofu=1.11.5")),
		linter("golangci-lint", "2.12.2"),
		linter("ruff", "0.16.9"),
	)
}

// kubernetesTarget is the control plane of juju-local, and its client.
func kubernetesTarget() target {
	from := condaEntry("kubernetes", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16")
	t := target{name: "kubernetes", links: map[string]link{}}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		t.links["bin/"+name] = link{from, "bin/" + name}
	}
	return t
}

func bwrapEntry() *entry {
	return condaEntry("bubblewrap", "bubblewrap=0.11.1")
}

// Build brings the named images and tools up to date in the user's cache, or
// with no names all that the tests need. It must run inside this Go module.
func Build(ctx context.Context, progress io.Writer, names ...string) error {
	targets, err := choose(catalog(), names)
	if err != nil {
		return err
	}
	cache, err := pod.CacheDir()
	if err != nil {
		return err
	}
	return (&store{cache: cache, progress: progress}).install(ctx, targets)
}

func choose(all []target, names []string) ([]target, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(all, func(t target) bool { return t.lint }), nil
	}
	var known []string
	for _, t := range all {
		known = append(known, t.name)
	}
	var chosen []target
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("cannot build %q: choose from %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
