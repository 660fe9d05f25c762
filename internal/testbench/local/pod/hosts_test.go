package pod_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/local/pod"
)

func liveLines(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return !strings.Contains(line, "db-") || line[0] == '#' })
}

func TestHostsKeepsOneAddressForEachPod(t *testing.T) {
	const fqdn = "db-0.db-endpoints.test.svc"
	path := filepath.Join(t.TempDir(), "hosts")
	hosts, err := pod.NewHosts(path)
	require.NoError(t, err)
	for _, ip := range []string{"127.1.0.1", "127.1.0.2", "127.1.0.2"} {
		require.NoError(t, hosts.Set(fqdn, ip))
		assert.Equal(t, []string{ip + "\t" + fqdn + "\tdb-0", ip + "\tdb-0.db-endpoints.test db-0.db-endpoints"}, liveLines(t, path))
	}
	for range 2 {
		require.NoError(t, hosts.Remove(fqdn))
		assert.Empty(t, liveLines(t, path))
	}
	require.ErrorContains(t, hosts.Set(fqdn, "192.0.2.1"), "not a loopback address")
	require.ErrorContains(t, hosts.Set("db-0 other.name", "127.1.0.1"), "not a dotted DNS name")
}

func TestHostsNeverHidesAnUnchangedPodFromAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hosts")
	hosts, err := pod.NewHosts(path)
	require.NoError(t, err)
	require.NoError(t, hosts.Set("db-1.test", "127.1.1.1"))
	require.NoError(t, hosts.Set("db-0.test", "127.1.0.1"))
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for i := range 250 {
			assert.NoError(t, hosts.Remove("db-1.test"))
			assert.NoError(t, hosts.Set("db-1.test", fmt.Sprintf("127.1.1.%d", i)))
		}
	})
	for range 250 {
		require.Contains(t, liveLines(t, path), "127.1.0.1\tdb-0.test\tdb-0")
	}
}
