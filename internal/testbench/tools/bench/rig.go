package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

// scale reads BenchmarkScale, which lives with the charm's tests because only
// they can give the charm a fake workload.
func (b *bench) scale(ctx context.Context) ([]row, error) {
	if err := b.releaseNode(ctx); err != nil {
		return nil, err
	}
	out, err := output(exec.CommandContext(ctx, "go", "test", "-run=^$", "-bench=^BenchmarkScale$", "-benchtime=21x", "./charm/opensearch"))
	if err != nil {
		return nil, err
	}
	return scaleRows(out)
}

func scaleRows(out string) ([]row, error) {
	metrics := map[string]int{}
	for _, unit := range []string{"ns/idle-10", "ns/idle-100", "hooks/setting-10", "hooks/setting-100"} {
		match := regexp.MustCompile(`\s(\d+)(?:\.0+)? ` + unit + `\s`).FindStringSubmatch(out)
		if match == nil {
			return nil, fmt.Errorf("the benchmark reports no %s: %s", unit, out)
		}
		metrics[unit], _ = strconv.Atoi(match[1]) // It is digits.
	}
	linear := func(measure, metric string, show func(int) string) row {
		small, large := metrics[metric+"-10"], metrics[metric+"-100"]
		return row{
			measure, show(large), show(small) + ": with 10 and 10",
			"at most 10 times", fmt.Sprintf("%.1f times", float64(large)/float64(small)), large <= 10*small,
		}
	}
	return []row{
		linear("Idle hook with 100 peers and 100 clients", "ns/idle", func(ns int) string { return span(time.Duration(ns)) }),
		linear("Hooks that a dynamic setting costs there", "hooks/setting", strconv.Itoa),
	}, nil
}
