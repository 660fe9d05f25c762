package workloads

import (
	"context"
	"fmt"
	"os/exec"
)

// slapdFromApt unpacks the distribution's package and those of its dependencies that
// the machine lacks. So it needs no root, and leaves no service running.
const slapdFromApt = `
mkdir -p apt/lists/partial apt/cache/archives/partial
apt() { apt-get -o Dir::State::lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt/cache" -o Debug::NoLocking=1 "$@"; }
apt update
apt install --yes --download-only --reinstall --no-install-recommends slapd
for package in apt/cache/archives/*.deb; do dpkg-deb --extract "$package" .; done
rm -r apt
test -x usr/sbin/slapd
`

// slapdTarget is the tests' LDAP server. It is not pinned: conda-forge's OpenLDAP has no server.
func slapdTarget() target {
	apt := program{title: "apt-get", names: []string{"apt-get"}, howTo: "leave slapd out of WORKLOADS, and set JUJU_LOCAL_SLAPD to an installed one"}
	from := &entry{name: "slapd", recipe: slapdFromApt, programs: []program{apt}, build: func(ctx context.Context, _ *store, dir string) error {
		cmd := exec.CommandContext(ctx, "sh", "-ec", `mkdir -p "$0"; cd "$0"`+slapdFromApt, dir)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, lastLines(string(output)))
		}
		return nil
	}}
	return target{name: "slapd", links: map[string]link{"bin/slapd": {from, "usr/sbin/slapd"}}}
}
