package workloads

import (
	"context"
	"os"
	"path/filepath"
)

// imageTraefik has Traefik, in the minor version that traefik-k8s runs, as /usr/local/bin/traefik.
const imageTraefik = "traefik"

func traefikTarget() target {
	packages := condaEntry("traefik-package", "--no-deps", "traefik=2.11.2")
	image := &entry{name: imageTraefik, recipe: "usr/local/bin", needs: []*entry{packages}, build: func(_ context.Context, s *store, dir string) error {
		bin := filepath.Join(dir, "usr/local/bin")
		if err := os.MkdirAll(bin, 0o755); err != nil {
			return err
		}
		return os.Link(filepath.Join(s.dir(packages), "bin/traefik"), filepath.Join(bin, "traefik"))
	}}
	return target{name: imageTraefik, links: map[string]link{"images/" + imageTraefik: {entry: image}}}
}
