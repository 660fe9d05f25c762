package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAllocationAfterARestart(t *testing.T) {
	const key = AllocationKey
	for claim, c := range map[string]struct{ before, turns, meanwhile, after string }{
		"an unset value is unset again":                    {turns: "one"},
		"the operator's value comes back":                  {before: key + "=all", turns: "one", after: key + "=all"},
		"so does one that equals the restart's":            {before: key + "=primaries", turns: "one", after: key + "=primaries"},
		"a second turn does not take the first's as found": {turns: "one two"},
		"a second turn remembers the operator's value":     {before: key + "=all", turns: "one two", after: key + "=all"},
		"a value that somebody set meanwhile stays":        {before: key + "=all", turns: "one", meanwhile: key + "=none", after: key + "=none"},
	} {
		t.Run(claim, func(t *testing.T) {
			cluster, now := clusterWith(c.before), time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
			for turn := range strings.FieldsSeq(c.turns) {
				update, err := TakeHold(cluster.settings, turn, now)
				require.NoError(t, err)
				cluster.take(update)
				assert.Equal(t, key+"=primaries", cluster.shown())

				again, err := TakeHold(cluster.settings, turn, now.Add(time.Hour))
				require.NoError(t, err)
				assert.True(t, again.Empty(), "a turn does not prolong its hold")
			}
			cluster.set(c.meanwhile)
			hold, err := ReadHold(cluster.settings)
			require.NoError(t, err)
			cluster.take(hold.Release(cluster.settings))

			assert.Equal(t, c.after, cluster.shown())
			hold, err = ReadHold(cluster.settings)
			require.NoError(t, err)
			assert.Zero(t, hold)
		})
	}
}
