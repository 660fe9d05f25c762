package sim

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/fake/pebble"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/truststore"
)

// Image is a container image of OpenSearch, and the machine that it runs on.
type Image struct {
	Version string
	// Rock gives it the layout of Canonical's image, and not the project's.
	Rock    bool
	Plugins []string
	// MaxMapCount is high enough if zero.
	MaxMapCount int
	// Files holds more files by path, which belong to the image's user.
	Files map[string]string
}

const (
	imageResource = "opensearch-image"
	machineMemory = 16 << 30
)

// images returns those that the resource opensearch-image can name at first.
func images() map[string]Image {
	return map[string]Image{
		"2.19": {Version: "2.19.1", Plugins: []string{search.KNN, search.Security}},
		"3.5":  {Version: "3.5.0", Plugins: []string{search.KNN, search.Security, search.S3}},
		// These two have the plugins of the released images.
		"3.5-stock": {Version: "3.5.0", Plugins: []string{search.KNN, search.Neural, search.Security}},
		"3.5-rock":  {Version: "3.5.0", Rock: true, Plugins: []string{search.KNN, search.Neural, search.Security, search.Azure, search.GCS, search.S3}},
	}
}

var publicRoots = sync.OnceValue(func() []byte {
	ca := must(pki.NewCA("A public root", Epoch))
	return must(truststore.Write(must(pki.ParseCertificates(ca.CertPEM()))))
})

// must is for what fails only through a fault in the rig itself.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// unpack fills a new container.
func (i Image) unpack(files *pebble.Files, pod model.Pod) search.Machine {
	machine := search.Machine{
		Files: files, Version: i.Version, User: containers.Owner{UID: 1000, GID: 1000}, ConfigDir: node.Home + "/config",
		Memory: cmp.Or(pod.Memory, machineMemory), MaxMapCount: cmp.Or(i.MaxMapCount, 262144),
	}
	java, roots := node.Home+"/jdk", node.Home+"/jdk/lib/security/cacerts"
	if i.Rock {
		machine.User, machine.ConfigDir = containers.Owner{UID: 584792, GID: 584792}, "/etc/opensearch"
		java, roots = "/usr/lib/jvm/java-21-openjdk-amd64", "/etc/opensearch/certificates/cacerts.p12"
	}
	limit := "max"
	if pod.Memory > 0 {
		limit = strconv.FormatInt(pod.Memory, 10)
	}
	write := func(owner containers.Owner, contents map[string]string) {
		for file, content := range contents {
			check(files.Write(file, []byte(content), owner, 0o644))
		}
	}
	write(containers.Owner{}, map[string]string{
		"/etc/hosts":                 fmt.Sprintf("127.0.0.1\tlocalhost\n%s\t%s\t%s\n", pod.Address, pod.FQDN, pod.Hostname),
		"/proc/meminfo":              fmt.Sprintf("MemTotal:       %d kB\n", machineMemory>>10),
		"/proc/sys/vm/max_map_count": strconv.Itoa(machine.MaxMapCount) + "\n",
		"/sys/fs/cgroup/memory.max":  limit + "\n",
	})
	own := map[string]string{
		node.Home + "/lib/opensearch-" + i.Version + ".jar":         "",
		node.Home + "/modules/reindex/plugin-descriptor.properties": "name=reindex\n",
		machine.ConfigDir + "/jvm.options":                          "-Xms1g\n-Xmx1g\n",
		machine.ConfigDir + "/opensearch.yml":                       "# The image's own.\n",
		java + "/bin/java":                                          "",
		roots:                                                       string(publicRoots()),
	}
	for _, plugin := range i.Plugins {
		own[node.Home+"/plugins/"+plugin+"/plugin-descriptor.properties"] = "name=" + plugin + "\n"
		if plugin == search.Neural {
			own[node.Home+"/plugins/"+plugin+"/plugin-descriptor.properties"] += "extended.plugins=" + search.KNN + "\n"
		}
	}
	write(machine.User, own)
	write(machine.User, i.Files)
	return machine
}
