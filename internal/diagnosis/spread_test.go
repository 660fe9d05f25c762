package diagnosis

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/api"
)

// placedAt makes nodes named "0", "1" and so on from words like "host/zone".
func placedAt(places string) (nodes []Placed) {
	for i, place := range strings.Fields(places) {
		host, zone, _ := strings.Cut(place, "/")
		nodes = append(nodes, Placed{Name: strconv.Itoa(i), Host: host, Zone: zone, Manager: true, Data: true})
	}
	return nodes
}

func TestManagersThatShare(t *testing.T) {
	for places, want := range map[string][]string{
		"h/a":                 nil,
		"/ / /":               nil,
		"h/a i/b j/c":         nil,
		"h/a i/b j/c k/a l/b": nil,
		"h/a i/b j/c k/a":     {"warning shared-zone"},
		"h/ h/ j/":            {"warning shared-host"},
		"h/a h/a j/c":         {"warning shared-host"},
		"h/a h/a j/a":         {"warning shared-host", "warning shared-zone"},
	} {
		assert.Equal(t, want, kinds(site.Managers(placedAt(places))...), places)
	}
}

func TestCopiesThatShare(t *testing.T) {
	nodes := placedAt("h/a h/a i/a j/b / /")
	members := api.Members{Nodes: map[string]string{}}
	for _, node := range nodes {
		members.Nodes[node.Name] = node.Name
	}
	// A copy is its node, with ">" and where it moves to, or "-" if unassigned.
	for held, want := range map[string][]string{
		"0 1": {"warning shared-host"}, "0 2": {"warning shared-zone"}, "0 1 2": {"warning shared-zone"}, "0 1 -": {"warning shared-host"},
		"0 1 3": nil, "0": nil, "0 -": nil, "0 1>3": nil, "4 5": nil,
	} {
		var copies []api.Copy
		for word := range strings.FieldsSeq(held) {
			one := api.Copy{Index: "logs", State: api.Started}
			if one.Node, one.Target, _ = strings.Cut(word, ">"); word == "-" {
				one.State = api.Unassigned
			}
			copies = append(copies, one)
		}
		assert.Equal(t, want, kinds(site.Copies(nodes, members, copies, false)...), held)
	}
}

func TestShardsAreListedOnlyIfCopiesMayShare(t *testing.T) {
	assert.False(t, MayShareCopies(placedAt("h/a i/b j/c"), false))
	assert.True(t, MayShareCopies(placedAt("h/a i/a j/c"), false))
	assert.False(t, MayShareCopies(placedAt("h/a i/a j/c"), true))
	assert.True(t, MayShareCopies(placedAt("h/a i/a j/a"), true))
	assert.True(t, MayShareCopies(placedAt("h/a h/ j/c"), true))
}
