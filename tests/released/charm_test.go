//go:build integration

package released_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

type parameter struct {
	Type    string
	Default yaml.Node
	Enum    []string
}

type action struct {
	Params   map[string]parameter
	Required []string
}

type endpoint struct {
	Interface string
	Limit     int
	Optional  bool
}

// charm is what bundles and scripts rely on.
type charm struct {
	Options                   map[string]parameter
	Actions                   map[string]action `yaml:"-"`
	Peers, Provides, Requires map[string]endpoint
	Resources                 map[string]struct{ Type string }
	Storage                   map[string]map[string]string
}

func readCharm(t *testing.T, dir fs.FS) charm {
	t.Helper()
	var c charm
	for file, into := range map[string]any{"config.yaml": &c, "metadata.yaml": &c, "actions.yaml": &c.Actions} {
		data, err := fs.ReadFile(dir, file)
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(data, into), file)
	}
	return c
}

// losses gathers what worked with the release, and no longer does.
type losses []string

func (l *losses) addIf(lost bool, format string, args ...any) {
	if lost {
		*l = append(*l, fmt.Sprintf(format, args...))
	}
}

// compare notes the names that are gone, and calls kept for each of the others.
func compare[T any](l *losses, kind string, before, after map[string]T, kept func(name string, before, after T)) {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		now, found := after[name]
		l.addIf(!found, "%s %s is gone", kind, name)
		if found {
			kept(kind+" "+name, before[name], now)
		}
	}
}

func (l *losses) parameter(name string, before, after parameter) {
	l.addIf(before.Type != after.Type, "%s has another type", name)
	l.addIf(before.Default.Value != after.Default.Value, "%s has another default", name)
	if after.Enum != nil {
		l.addIf(before.Enum == nil, "%s no longer takes any value", name)
		for _, value := range before.Enum {
			l.addIf(!slices.Contains(after.Enum, value), "%s no longer takes %s", name, value)
		}
	}
}

func (l *losses) action(name string, before, after action) {
	compare(l, name+" parameter", before.Params, after.Params, l.parameter)
	for _, required := range after.Required {
		l.addIf(!slices.Contains(before.Required, required), "%s now requires %s", name, required)
	}
}

func (l *losses) endpoint(name string, before, after endpoint) {
	l.addIf(before.Interface != after.Interface, "%s has another interface", name)
	l.addIf(after.Limit > 0 && (before.Limit == 0 || after.Limit < before.Limit), "%s has a lower limit", name)
}

func lostFromCharm(t *testing.T, release, tree fs.FS) []string {
	t.Helper()
	before, after, l := readCharm(t, release), readCharm(t, tree), &losses{}
	compare(l, "option", before.Options, after.Options, l.parameter)
	compare(l, "action", before.Actions, after.Actions, l.action)
	compare(l, "peer endpoint", before.Peers, after.Peers, l.endpoint)
	compare(l, "provided endpoint", before.Provides, after.Provides, l.endpoint)
	compare(l, "required endpoint", before.Requires, after.Requires, l.endpoint)
	for name, now := range after.Requires {
		old, found := before.Requires[name]
		l.addIf(!now.Optional && (!found || old.Optional), "required endpoint %s must now be related", name)
	}
	compare(l, "resource", before.Resources, after.Resources, func(name string, before, after struct{ Type string }) {
		l.addIf(before != after, "%s has another type", name)
	})
	l.addIf(!maps.EqualFunc(before.Storage, after.Storage, maps.Equal), "storage differs, so Juju would refuse the refresh")
	return *l
}

func TestTheCheckOfTheCharmFails(t *testing.T) {
	files := func(from, to string) fs.FS {
		dir := fstest.MapFS{}
		for name, text := range map[string]string{
			"config.yaml":  `options: {heap: {type: string, default: 1g}}`,
			"actions.yaml": `list: {params: {output: {type: string, enum: [table, json]}}, required: []}`,
			"metadata.yaml": `{peers: {us: {interface: own}}, provides: {client: {interface: search}},
				requires: {store: {interface: s3, limit: 2, optional: true}},
				resources: {zips: {type: file}}, storage: {data: {minimum-size: 10G}}}`,
		} {
			dir[name] = &fstest.MapFile{Data: []byte(strings.Replace(text, from, to, 1))}
		}
		return dir
	}
	for loss, edit := range map[string][2]string{
		"option heap is gone":                               {"heap", "memory"},
		"option heap has another type":                      {"string, default", "int, default"},
		"option heap has another default":                   {"1g", "2g"},
		"action list is gone":                               {"list", "show"},
		"action list parameter output is gone":              {"output", "format"},
		"action list parameter output has another type":     {"string, enum", "array, enum"},
		"action list parameter output no longer takes json": {"json", "yaml"},
		"action list now requires output":                   {"[]", "[output]"},
		"peer endpoint us is gone":                          {"us:", "we:"},
		"provided endpoint client is gone":                  {"client", "clients"},
		"provided endpoint client has another interface":    {"search", "find"},
		"required endpoint store is gone":                   {"store", "bucket"},
		"required endpoint store has a lower limit":         {"limit: 2", "limit: 1"},
		"required endpoint store must now be related":       {"true", "false"},
		"resource zips is gone":                             {"zips", "jars"},
		"storage differs, so Juju would refuse the refresh": {"10G", "20G"},
	} {
		assert.Equal(t, []string{loss}, lostFromCharm(t, files("", ""), files(edit[0], edit[1])))
	}
	assert.Empty(t, lostFromCharm(t, files("", ""), files("{heap:", "{added: {type: int}, heap:")))
}
