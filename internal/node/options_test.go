package node

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHeapSize(t *testing.T) {
	for name, test := range map[string]struct {
		heap         Heap
		memory, want int64
	}{
		"testing stops at 1 GiB":        {Heap{Profile: Testing}, 64 << 30, 1024},
		"testing takes half of little":  {Heap{Profile: Testing}, 1 << 30, 512},
		"never below the least":         {Heap{Profile: Testing}, 300 << 20, 256},
		"production takes half":         {Heap{Profile: Production}, 16 << 30, 8192},
		"production stops at 31 GiB":    {Heap{Profile: Production}, 256 << 30, 31 << 10},
		"unknown memory is cautious":    {Heap{Profile: Production}, 0, 1024},
		"override wins":                 {Heap{Profile: Testing, MiB: 4096}, 5 << 30, 4096},
		"override that no longer fits":  {Heap{Profile: Production, MiB: 4097}, 5 << 30, 2560},
		"override under unknown memory": {Heap{MiB: 4096}, 0, 4096},
	} {
		assert.Equal(t, test.want, test.heap.Size(test.memory), name)
	}
}

func FuzzParseHeapSize(f *testing.F) {
	const memory = 5 << 30
	for text, want := range map[string]string{
		" ": "^0 <nil>", "512m": "^512 <nil>", " 1.5 GiB\n": "^1536 <nil>", "4G": "^4096 <nil>", "256MB": "^256 <nil>",
		"255m": "too small", "4097m": "over 80% of the container's 5120 MiB", "999999999g": "over 80%",
		"512": "not a size", "-1g": "not a size", "1e3m": "not a size", "1g\n-Xss1": "not a size",
	} {
		mib, err := ParseHeapSize(text, memory)
		assert.Regexp(f, want, fmt.Sprint(mib, err), text)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if mib, err := ParseHeapSize(text, memory); err != nil {
			assert.Zero(t, mib)
		} else if mib != 0 {
			assert.True(t, mib >= 256 && mib <= 4096)
			assert.Equal(t, mib, Heap{MiB: mib}.Size(memory), "what is accepted is used")
		}
	})
}

func TestParseRoles(t *testing.T) {
	for text, want := range map[string]string{
		"":                        `[cluster_manager data ingest] manager=true data=true tier=`,
		"ingest,\n data.hot data": `[data ingest] manager=false data=true tier=hot`,
		"data.cold,data.cold,":    `[data] manager=false data=true tier=cold`,
		"cluster_manager":         `[cluster_manager] manager=true data=false tier=`,
		"coordinating":            `[] manager=false data=false tier=`,
	} {
		roles, err := ParseRoles(text, Image{})
		require.NoError(t, err)
		assert.NotNil(t, roles.Setting("3.5.0"), "null would give a node every role")
		assert.Equal(t, want, fmt.Sprintf("%v manager=%v data=%v tier=%s", roles.Setting("3.5.0"), roles.Manager(), roles.Data(), roles.Tier()))
	}
	for text, want := range map[string]string{
		"master": `"master" is no role`, "voting_only": "use cluster_manager", "coordinating,data": "no other role",
		"ml": "no opensearch-ml plugin", "data.hot,data.warm": "one tier",
	} {
		_, err := ParseRoles(text, Image{})
		assert.ErrorContains(t, err, want)
	}
	roles, err := ParseRoles("", Image{Plugins: map[string]Plugin{mlPlugin: {}}})
	require.NoError(t, err)
	assert.Contains(t, roles, "ml")
}

func TestRolesFollowTheVersion(t *testing.T) {
	const two, three = "2.19.1", "3.5.0"
	for _, c := range []struct{ version, text, want string }{
		{two, "data,remote_cluster_client", "[data remote_cluster_client] cache="},
		{two, "search", "[search] cache="},
		{two, "search,data", "[data search] cache=10%"},
		{two, "warm", "OpenSearch 2 has no role warm: use search"},
		{three, "warm,ingest", "[ingest warm] cache=80%"},
		{three, "search", "[search] cache="},
		{three, "search,data", "a search node has no other role"},
	} {
		roles, err := ParseRoles(c.text, Image{Version: c.version})
		assert.Contains(t, fmt.Sprintf("%v cache=%s %v", roles.Setting(c.version), roles.CacheSize(), err), c.want)
	}
	roles, err := ParseRoles("search", Image{Version: two})
	require.NoError(t, err)
	assert.Equal(t, []string{"warm"}, roles.Setting(three), "an upgrade leaves a node what it was")
}
