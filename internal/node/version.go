package node

import (
	"cmp"
	"fmt"

	"github.com/Masterminds/semver/v3"
)

// parseVersion takes what is no version for 0.0.0.
func parseVersion(version string) *semver.Version {
	parsed, _ := semver.NewVersion(version)
	return cmp.Or(parsed, &semver.Version{})
}

// CompareVersions orders versions such as 2.19.1. The empty one is the lowest.
func CompareVersions(a, b string) int {
	return parseVersion(a).Compare(parseVersion(b))
}

// VersionFault says why one version of OpenSearch cannot follow another, or
// returns "". Any version can follow the empty one.
func VersionFault(from, to string) string {
	switch {
	case from == "":
	case CompareVersions(to, from) < 0:
		return fmt.Sprintf("%s to %s is a downgrade", from, to)
	case parseVersion(to).Major() > parseVersion(from).Major()+1:
		return fmt.Sprintf("%s to %s skips a major version", from, to)
	}
	return ""
}

// Admit records that a version is about to start on the volume.
func (l *Ledger) Admit(version string, hasData bool) {
	l.Cluster.Version = version
	if !hasData || CompareVersions(version, l.Highest) > 0 {
		l.Highest = version
	}
}
