package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

// inRig runs a benchmark that lives with the charm's tests, because only they can
// give the charm a fake workload, and returns its output.
func (b *bench) inRig(ctx context.Context, name string, rounds int) (string, error) {
	if err := b.releaseNode(ctx); err != nil {
		return "", err
	}
	return output(exec.CommandContext(ctx, "go", "test", "-run=^$", "-bench=^"+name+"$", fmt.Sprintf("-benchtime=%dx", rounds), "./charm/opensearch"))
}

func readMetrics(out string, units ...string) (map[string]int, error) {
	metrics := map[string]int{}
	for _, unit := range units {
		match := regexp.MustCompile(`\s(\d+)(?:\.0+)? ` + unit + `\s`).FindStringSubmatch(out)
		if match == nil {
			return nil, fmt.Errorf("the benchmark reports no %s: %s", unit, out)
		}
		metrics[unit], _ = strconv.Atoi(match[1]) // It is digits.
	}
	return metrics, nil
}

func (b *bench) scale(ctx context.Context) ([]row, error) {
	out, err := b.inRig(ctx, "BenchmarkScale", 21)
	if err != nil {
		return nil, err
	}
	return scaleRows(out)
}

func scaleRows(out string) ([]row, error) {
	metrics, err := readMetrics(out, "ns/idle-10", "ns/idle-100", "hooks/setting-10", "hooks/setting-100")
	if err != nil {
		return nil, err
	}
	growth := func(measure, metric string, show func(int) string) row {
		small, large := metrics[metric+"-10"], metrics[metric+"-100"]
		return row{measure: measure, charm: show(large), beside: show(small) + ": with 10 and 10", figure: fmt.Sprintf("%.1f times", float64(large)/float64(small))}
	}
	return []row{
		growth("Idle hook with 100 peers and 100 clients", "ns/idle", func(ns int) string { return span(time.Duration(ns)) }),
		growth("Hooks that a dynamic setting costs there", "hooks/setting", strconv.Itoa),
	}, nil
}

// waits counts the hooks of a unit that is blocked, on the rig's clock.
func (b *bench) waits(ctx context.Context) ([]row, error) {
	out, err := b.inRig(ctx, "BenchmarkCounts", 1)
	if err != nil {
		return nil, err
	}
	return waitRows(out)
}

func waitRows(out string) ([]row, error) {
	metrics, err := readMetrics(out, "hooks/mistake", "hooks/first-wait", "hooks/later-wait", "s/notice")
	if err != nil {
		return nil, err
	}
	first, later := metrics["hooks/first-wait"], metrics["hooks/later-wait"]
	return []row{
		count("Hooks a unit in 10 minutes, blocked on a mistake in an option (virtual clock)", metrics["hooks/mistake"], 0),
		row{
			measure: "The same, waiting for a grant (virtual clock)", charm: strconv.Itoa(first), beside: fmt.Sprint(later, ": the next 10 minutes"),
		}.against("they slow down", later < first),
		count("Seconds until it then notices the grant, at worst (virtual clock)", metrics["s/notice"], 120),
	}, nil
}
