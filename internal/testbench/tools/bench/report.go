package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// row is one measure. Not every one has a target.
type row struct {
	measure, charm, beside string
	target, figure         string
	met                    bool
}

func table(rows []row) string {
	var text strings.Builder
	text.WriteString("| Measure | This charm | Beside | Target | Figure | Verdict |\n| --- | --- | --- | --- | --- | --- |\n")
	for _, r := range rows {
		verdict := "**missed**"
		if r.target == "" {
			verdict = ""
		} else if r.met {
			verdict = "met"
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s |\n", r.measure, r.charm, r.beside, r.target, r.figure, verdict)
	}
	return text.String()
}

func (r row) against(target string, met bool) row {
	r.target, r.met = target, met
	return r
}

// faster is the row of a speed-up.
func faster(measure string, ours time.Duration, other string, theirs time.Duration) row {
	return row{measure: measure, charm: span(ours), beside: span(theirs) + ": " + other, figure: fmt.Sprintf("%.1f times faster", float64(theirs)/float64(ours))}
}

// count is the row of a number with a limit.
func count(measure string, found, limit int) row {
	target := "0"
	if limit > 0 {
		target = fmt.Sprint("at most ", limit)
	}
	return row{measure: measure, charm: fmt.Sprint(found)}.against(target, found <= limit)
}

func span(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }

func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// compare runs two things in turn, so that a busy spell of the machine falls on
// both, and returns their medians. The first warmUps rounds do not count.
func compare(warmUps, rounds int, ours, theirs func() (time.Duration, error)) (time.Duration, time.Duration, error) {
	var times [2][]time.Duration
	for range warmUps + rounds {
		for side, run := range []func() (time.Duration, error){ours, theirs} {
			took, err := run()
			if err != nil {
				return 0, 0, err
			}
			times[side] = append(times[side], took)
		}
	}
	return median(times[0][warmUps:]), median(times[1][warmUps:]), nil
}

func timed(run func() error) (time.Duration, error) {
	began := time.Now()
	err := run()
	return time.Since(began), err
}

// machine describes the hardware, and how busy it is.
func machine() string {
	find := func(file, pattern string) string {
		text, _ := os.ReadFile(file) // It is only a description.
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return "unknown"
	}
	return fmt.Sprintf("Measured on %d cores (%s, %s) with Linux %s and %s, at a load of %s beforehand.",
		runtime.NumCPU(), find("/proc/cpuinfo", `model name\s*: (.+)`), runtime.GOARCH,
		find("/proc/sys/kernel/osrelease", `(\d+\.\d+)`), runtime.Version(), find("/proc/loadavg", `(\S+)`))
}
