package metrics

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const prefix = "opensearch_"

// A family is a metric's name, without the prefix, and what it measures.
type family struct {
	name, help string
	// grows marks a total since the node started. Such metrics keep the names
	// that the prometheus-exporter plugin gave them, which Prometheus does not
	// allow for a counter, so they are served with no type.
	grows bool
}

// page is a scrape in Prometheus's text format. The samples of one family must
// be added one after another.
type page struct {
	text bytes.Buffer
	last string
}

// add writes one sample. Labels are names and values in turn.
func (p *page) add(f family, value float64, labels ...string) {
	if p.last != f.name {
		kind := "gauge"
		if f.grows {
			kind = "untyped"
		}
		p.last = f.name
		fmt.Fprintf(&p.text, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n", prefix+f.name, escape(f.help), kind)
	}
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+strings.ReplaceAll(escape(pair[1]), `"`, `\"`)+`"`)
	}
	fmt.Fprintf(&p.text, "%s{%s} %s\n", prefix+f.name, strings.Join(pairs, ","), strconv.FormatFloat(value, 'f', -1, 64))
}

func escape(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), "\n", `\n`)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
