package node

import "time"

// Metrics tells the watcher to serve metrics, and holds those facts that only
// the charm knows. MetricsFile exists only while a scraper is related.
type Metrics struct {
	// Login is the metrics.Digest of the one user and password that are let in.
	Login   string `json:"login"`
	Cluster string `json:"cluster"`
	Node    string `json:"node"`
	// The watcher serves with the node's HTTP pair.
	HTTPCertFile      string `json:"http-cert-file"`
	HTTPKeyFile       string `json:"http-key-file"`
	TransportCertFile string `json:"transport-cert-file"`
	// Restarting is the run that waits for its turn to end, if any.
	Restarting string  `json:"restarting,omitempty"`
	Suspended  bool    `json:"suspended,omitempty"`
	Gauges     []Gauge `json:"gauges,omitempty"`
}

// FormatVersion implements stored.Format.
func (Metrics) FormatVersion() int { return 1 }

// Gauge is a plugins.Gauge, with the plugin in its name.
type Gauge struct {
	Name  string    `json:"name"`
	Help  string    `json:"help"`
	Value float64   `json:"value,omitempty"`
	Since time.Time `json:"since,omitzero"`
}
