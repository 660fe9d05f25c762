package main

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompareTakesTurnsAndLeavesOutWarmUps(t *testing.T) {
	script := []time.Duration{900, 900, 900, 900, 3, 50, 1, 40, 8, 10}
	next := func() (time.Duration, error) {
		took := script[0]
		script = script[1:]
		return took, nil
	}
	ours, theirs, err := compare(2, 3, next, next)
	require.NoError(t, err)
	assert.Equal(t, []time.Duration{3, 40}, []time.Duration{ours, theirs})

	_, _, err = compare(0, 1, func() (time.Duration, error) { return 0, errors.ErrUnsupported }, next)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestTableGivesVerdicts(t *testing.T) {
	rows, err := scaleRows("BenchmarkScale-2 \t 21\t 44328402 ns/op\t 20.00 hooks/setting-10\t 201.0 hooks/setting-100\t 5000000 ns/idle-10\t 30000000 ns/idle-100\n")
	require.NoError(t, err)
	text := table(append(rows, faster("Hook", 300*time.Millisecond, "Python", time.Second).against("4 times faster", false), count("Calls", 0, 0)))
	assert.Contains(t, text, "| 30.0 ms | 5.0 ms: with 10 and 10 |  | 6.0 times |  |\n")
	assert.Contains(t, text, "| Calls | 0 |  | 0 |  | met |\n")
	assert.Contains(t, text, "| Hook | 300.0 ms | 1.00 s: Python | 4 times faster | 3.3 times faster | **missed** |\n")

	_, err = scaleRows("PASS\n")
	assert.ErrorContains(t, err, "reports no ns/idle-10")
}

func TestWaitsAreJudged(t *testing.T) {
	for out, met := range map[string]bool{
		" 9.000 hooks/first-wait\t 6.000 hooks/later-wait\t 0 hooks/mistake\t 100.0 s/notice\n":     true,
		" 30.00 hooks/first-wait\t 30.00 hooks/later-wait\t 28.00 hooks/mistake\t 121.0 s/notice\n": false,
	} {
		rows, err := waitRows(out)
		require.NoError(t, err)
		require.Len(t, rows, 3)
		for _, r := range rows {
			assert.Equal(t, met, r.met, r.measure)
		}
	}
}

func TestChoose(t *testing.T) {
	chosen, err := choose([]string{"scale", "idle"})
	require.NoError(t, err)
	require.Len(t, chosen, 2)
	assert.Equal(t, "idle", chosen[0].name)

	_, err = choose([]string{"idel"})
	assert.ErrorContains(t, err, `cannot measure "idel": choose among idle, import,`)
}
