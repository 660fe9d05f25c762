package plugins

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Within reports whether the version of OpenSearch is in a range such as
// ">=2.19, <3". An empty range holds every version, and an invalid one none.
func (in Input) Within(versions string) bool {
	return within(in.Version, versions)
}

func within(version, versions string) bool {
	if versions == "" {
		return true
	}
	parsed, versionErr := parseVersion(version)
	constraint, err := semver.NewConstraint(versions)
	return versionErr == nil && err == nil && constraint.Check(parsed)
}

// parseVersion takes 3.5.0-SNAPSHOT for 3.5.0, as OpenSearch does.
func parseVersion(version string) (*semver.Version, error) {
	release, _, _ := strings.Cut(version, "-")
	return semver.NewVersion(release)
}

func checkVersions(versions string) error {
	if versions == "" {
		return nil
	}
	if _, err := semver.NewConstraint(versions); err != nil {
		return fmt.Errorf(`%.60q is no range of versions: write one like ">=2.19, <4"`, versions)
	}
	return nil
}
