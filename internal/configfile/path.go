// Package configfile holds the rules for the files that the operator and the plugins
// declare for the nodes' config folder.
package configfile

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The limits. Files that are not large share one Juju secret, of at most 1 MB in base64 twice over.
const (
	MaxFiles = 200
	MaxTotal = 512 << 10
	MaxLarge = 128 << 20
	maxPath  = 200
)

// CharmFolder is the charm's own, in the config folder.
const CharmFolder = "charm"

// reserved are the files and folders by which a node starts and lets anybody in.
var reserved = []string{
	CharmFolder, "certificates", "opensearch-security", "jvm.options", "jvm.options.d", "unicast_hosts.txt",
	"opensearch.yml", "opensearch.yaml", "opensearch.json", "opensearch.keystore", "opensearch.keystore.tmp",
}

// A JVM with no locale cannot open a name past ASCII.
var pathPart = regexp.MustCompile(`^\w[\w.+@=-]*$`)

// CheckPath refuses a path that would leave the folder, or touch what the charm writes.
func CheckPath(name string) error {
	parts := strings.Split(name, "/")
	switch {
	case len(name) > maxPath:
		return fmt.Errorf("use a path of at most %d bytes", maxPath)
	case slices.ContainsFunc(parts, func(part string) bool { return strings.Trim(part, ".") == "" }):
		return errors.New("use a path inside the config folder, such as analysis/synonyms.txt")
	case slices.ContainsFunc(parts, func(part string) bool { return !pathPart.MatchString(part) }):
		return errors.New("use / between names of a-z, A-Z, 0-9 and _ . + @ = -, which start with a letter or digit")
	// A node reads a log4j2.properties in any folder, and does not start with a bad one.
	case slices.Contains(reserved, parts[0]), path.Base(name) == "log4j2.properties":
		return errors.New("use another path, since the charm owns this one")
	}
	return nil
}
