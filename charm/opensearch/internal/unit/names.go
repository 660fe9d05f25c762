package unit

import (
	"strconv"
	"strings"

	"opensearch-charm/juju"
)

// NodeNames returns the names that the units' nodes have in the cluster.
func NodeNames(units []juju.Unit) []string {
	names := make([]string, len(units))
	for i, unit := range units {
		names[i] = unit.Pod()
	}
	return names
}

// PodName names a pod of an application, and its node.
func PodName(app string, ordinal int) string { return app + "-" + strconv.Itoa(ordinal) }

// IsPodOf reports whether a pod or node belongs to an application.
func IsPodOf(app, name string) bool {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(name, app+"-"))
	return err == nil && ordinal >= 0 && name == PodName(app, ordinal)
}
