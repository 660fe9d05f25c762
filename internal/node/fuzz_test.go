package node

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
)

func FuzzRolesOption(f *testing.F) {
	for _, text := range []string{"", "data.hot, cluster_manager,data.hot", "coordinating,ml"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if roles, err := ParseRoles(text, Image{}); err == nil {
			again, err := ParseRoles(strings.Join(roles, ","), Image{})
			require.NoError(t, err)
			assert.Equal(t, roles, again)
		}
	})
}

func FuzzImageFiles(f *testing.F) {
	f.Add("name=a\nextended.plugins=b;optional=true,,c", "MemTotal: 1024 kB", "max")
	f.Add("name", "MemTotal: 9007199254740992 kB", "-1")
	f.Fuzz(func(t *testing.T, descriptor, meminfo, limit string) {
		image, err := Inspect(containers.NewContainer(container(t, 1000, map[string]string{
			Home + "/plugins/knn/plugin-descriptor.properties": descriptor, "/proc/meminfo": meminfo, "/sys/fs/cgroup/memory.max": limit,
		})), usualHost)
		require.NoError(t, err)
		for name, plugin := range image.Plugins {
			assert.NotEmpty(t, name)
			assert.NotContains(t, plugin.Extends, "")
		}
	})
}
