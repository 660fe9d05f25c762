package node

import (
	"errors"
	"maps"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/testbench/fake/pebble"
)

const (
	usualHost = "db-1.db-endpoints.test.svc.cluster.local"
	podLine   = "10.1.0.7\tdb-1.db-endpoints.test.svc.example.org\tdb-1\n"
)

// container holds the upstream layout, with changes. The content "-" removes a file.
func container(t *testing.T, owner int, changes map[string]string) *pebble.Pebble {
	files := map[string]string{
		Home + "/lib/opensearch-2.19.1.jar": "", Home + "/lib/opensearch-cli-9.9.9.jar": "",
		Home + "/config/jvm.options": "", Home + "/jdk/bin/java": "", Home + "/jdk/lib/security/cacerts": "",
		Home + "/plugins/README": "", Home + "/plugins/empty/file": "",

		Home + "/modules/painless/plugin-descriptor.properties": "name=lang-painless\nextended.plugins=\n",
		Home + "/plugins/knn/plugin-descriptor.properties":      "# name=no\r\nclassname=K\r\nname = opensearch-knn\r\nextended.plugins=lang-painless, other;optional=true\r\n",

		"/proc/meminfo": "MemFree: 1 kB\nMemTotal:       8388608 kB\n", "/proc/sys/vm/max_map_count": "65530\n", "/etc/hosts": podLine,
	}
	maps.Copy(files, changes)
	p := pebble.New()
	for file, content := range files {
		if content != "-" {
			require.NoError(t, p.Files.Write(file, []byte(content), containers.Owner{UID: owner, GID: owner}, 0o644))
		}
	}
	return p
}

func TestInspect(t *testing.T) {
	const jvm = "/usr/lib/jvm/java-21-openjdk-amd64"
	for name, test := range map[string]struct {
		owner   int
		changes map[string]string
		differs func(*Image)
	}{
		"upstream":      {1000, nil, func(*Image) {}},
		"owned by root": {0, nil, func(*Image) {}},
		"rock": {584792, map[string]string{
			Home + "/jdk/bin/java": "-", jvm + "/bin/java": "", "/usr/lib/jvm/java-8-openjdk-amd64/bin/java": "", "/usr/lib/jvm/java-1.21.0-openjdk-amd64/bin/java": "",
			"/etc/opensearch/jvm.options": "", "/etc/opensearch/certificates/cacerts.p12": "",
		}, func(i *Image) {
			i.Config, i.JavaHome, i.TrustStore = "/etc/opensearch", jvm, "/etc/opensearch/certificates/cacerts.p12"
			i.Owner = containers.Owner{UID: 584792, GID: 584792}
		}},
		"snapshot":  {1000, map[string]string{Home + "/lib/opensearch-2.19.1.jar": "-", Home + "/lib/opensearch-3.5.0-SNAPSHOT.jar": ""}, func(i *Image) { i.Version = "3.5.0" }},
		"cgroup v2": {1000, map[string]string{"/sys/fs/cgroup/memory.max": "1073741824\n"}, func(i *Image) { i.Memory = 1 << 30 }},
		"cgroup v1": {1000, map[string]string{"/sys/fs/cgroup/memory/memory.limit_in_bytes": "1073741824\n"}, func(i *Image) { i.Memory = 1 << 30 }},
		"no limit":  {1000, map[string]string{"/sys/fs/cgroup/memory.max": "max\n", "/sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n"}, func(*Image) {}},
	} {
		want := Image{
			Version: "2.19.1", Config: Home + "/config", JavaHome: Home + "/jdk", TrustStore: Home + "/jdk/lib/security/cacerts",
			Owner: containers.Owner{UID: 1000, GID: 1000}, Memory: 8 << 30, MaxMapCount: 65530,
			Address: "10.1.0.7", Host: "db-1.db-endpoints.test.svc.example.org",
			Plugins: map[string]Plugin{
				"lang-painless":  {Dir: Home + "/modules/painless"},
				"opensearch-knn": {Dir: Home + "/plugins/knn", Extends: []string{"lang-painless"}},
			},
		}
		test.differs(&want)
		got, err := Inspect(containers.NewContainer(container(t, test.owner, test.changes)), usualHost)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestInspectTellsAWrongImageFromAFault(t *testing.T) {
	for file, want := range map[string]string{"/lib/opensearch-2.19.1.jar": "no opensearch jar", "/config/jvm.options": "jvm.options", "/jdk/bin/java": "no JDK"} {
		_, err := Inspect(containers.NewContainer(container(t, 1000, map[string]string{Home + file: "-"})), usualHost)
		assert.ErrorIs(t, err, ErrNotOpenSearch)
		assert.ErrorContains(t, err, want)
	}
	p, fault := container(t, 1000, nil), errors.New("fault")
	p.Before = func(call pebble.Call) error { return map[string]error{Home + "/lib": fault}[call.Object] }
	_, err := Inspect(containers.NewContainer(p), usualHost)
	assert.ErrorIs(t, err, fault)
	assert.NotErrorIs(t, err, ErrNotOpenSearch)
}

func FuzzFindHost(f *testing.F) {
	for before, found := range map[string]bool{
		"# Kubernetes-managed hosts file.\n127.0.0.1 localhost\n": true,
		"#0.1.0.3 " + usualHost + " db-1\n":                       true,
		"10.1.0.3 " + usualHost + " # db-1\n":                     true,
		"10.1.0.3 db-10.db-endpoints db-10\n":                     true,
		"# ":                                                      false,
		"x":                                                       false,
	} {
		want := [2]string{"", usualHost}
		if found {
			want = [2]string(strings.Fields(podLine))
		}
		address, host := findHost(before+podLine, usualHost)
		assert.Equal(f, want, [2]string{address, host}, before)
		f.Add(before + podLine)
	}
	f.Fuzz(func(t *testing.T, hosts string) {
		address, host := findHost(hosts, usualHost)
		assert.True(t, net.ParseIP(address) != nil || address == "" && host == usualHost)
		assert.True(t, strings.HasPrefix(host, "db-1.") && !strings.ContainsAny(host, "# \n"))
	})
}
