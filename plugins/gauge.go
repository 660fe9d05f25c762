package plugins

import "time"

// Meter is a Caller that adds gauges to the metrics of the main application's units.
type Meter interface {
	// Gauges turns the text of Cluster.Remember into measures. It runs on every
	// unit while metrics are related, also with the cluster down, and does no I/O.
	Gauges(remembered string) []Gauge
}

// Gauge is one measure, which holds until the next pass.
type Gauge struct {
	// Name has lower-case letters, digits and underscores, and ends in its unit.
	// It is served as opensearch_<plugin>_<name>.
	Name string
	Help string
	// Value is served, unless Since is set: then the seconds from that time to
	// the scrape are.
	Value float64
	Since time.Time
}
