package workloads

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

var aptGet = program{title: "apt-get", names: []string{"apt-get"}, howTo: "put promtool on PATH instead (https://prometheus.io/download/)"}

// prometheusTarget is what checks the charm's metrics and alert rules.
func prometheusTarget() target {
	return target{name: "prometheus", links: map[string]link{
		"bin/prometheus": {condaEntry("prometheus", "prometheus=2.34.0"), "bin/prometheus"},
		"bin/promtool":   {promtoolEntry(), "usr/bin/promtool"},
	}}
}

// promtoolFromApt unpacks the distribution's package, with no need for root. Newer
// releases have split promtool from the package prometheus.
const promtoolFromApt = `
mkdir -p apt/lists/partial apt/cache
apt() { apt-get -o Dir::State::lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt/cache" "$@"; }
apt update
apt download promtool || apt download prometheus
dpkg-deb --extract ./*.deb .
rm -r apt ./*.deb
test -x usr/bin/promtool
`

// promtoolEntry is the one tool that is not pinned: conda-forge's Prometheus lacks
// it, and building it takes minutes. It comes from PATH, or else from apt.
func promtoolEntry() *entry {
	installed, notInstalled := exec.LookPath("promtool")
	e := &entry{name: "promtool", recipe: installed + promtoolFromApt, build: func(ctx context.Context, _ *store, dir string) error {
		if err := os.MkdirAll(filepath.Join(dir, "usr/bin"), 0o755); err != nil {
			return err
		}
		if notInstalled == nil {
			own, err := filepath.EvalSymlinks(installed)
			return errors.Join(err, os.Symlink(own, filepath.Join(dir, "usr/bin/promtool")))
		}
		cmd := exec.CommandContext(ctx, "sh", "-ec", promtoolFromApt)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s\n%s", err, aptGet.howTo, lastLines(string(output)))
		}
		return nil
	}}
	if notInstalled != nil {
		e.programs = []program{aptGet}
	}
	return e
}
