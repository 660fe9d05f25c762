package node

import (
	"fmt"
	"slices"
	"strings"
)

func versionParts(version string) []int64 {
	var parts []int64
	for part := range strings.SplitSeq(version, ".") {
		parts = append(parts, number(part))
	}
	return parts
}

// CompareVersions orders versions such as 2.19.1. The empty one is the lowest.
func CompareVersions(a, b string) int {
	return slices.Compare(versionParts(a), versionParts(b))
}

// VersionFault says why one version of OpenSearch cannot follow another, or
// returns "". Any version can follow the empty one.
func VersionFault(from, to string) string {
	switch {
	case from == "":
	case CompareVersions(to, from) < 0:
		return fmt.Sprintf("%s to %s is a downgrade", from, to)
	case versionParts(to)[0] > versionParts(from)[0]+1:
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
