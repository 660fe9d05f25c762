package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

// leastValues holds settings whose small values OpenSearch takes, and after which it
// takes no other update, not even the one that would undo them. A restart does not help:
// the cluster's state keeps the dynamic ones, and with the static ones no roll can begin.
func leastValues() map[string]string {
	return map[string]string{
		"cluster.publish.timeout":                                "1s",
		"cluster.follower_lag.timeout":                           "1s",
		"cluster.fault_detection.*_check.timeout":                "100ms",
		"cluster_manager.throttling.retry.*.delay":               "1ms",
		"node.resource.tracker.global_cpu_usage.window_duration": "500ms",
		"node.resource.tracker.global_jvmmp.window_duration":     "500ms",
		"node.resource.tracker.global_io_usage.window_duration":  "5s",
		"search_backpressure.*.heap_moving_average_window_size":  "1",
		"http.max_content_length":                                "64kb",
		"http.max_initial_line_length":                           "1kb",
	}
}

// harmful refuses a value from which the charm could not go back.
func harmful(key string, value setting.Value) error {
	if key == "cluster.application_templates.enabled" && value.String() == "true" {
		return errors.New("remove it, since no node without its experimental feature flag could stay the manager")
	}
	for pattern, text := range leastValues() {
		least, _ := quantity(text)
		if matches, _ := path.Match(pattern, key); matches {
			if given, ok := quantity(value.String()); ok && given < least {
				return fmt.Errorf("use at least %s, since with less the cluster may take no further change", text)
			}
		}
	}
	return nil
}

// harmfulWith also refuses what would keep the charm from closing a way to sign in that is related.
func harmfulWith(client *juju.Client) func(string, setting.Value) error {
	return func(key string, value setting.Value) error {
		if key == "plugins.security.restapi.admin.enabled" && value.String() != "true" {
			for _, endpoint := range []string{"oauth", "jwt-configuration", "ldap"} {
				if related, err := client.Relations(endpoint); err != nil || len(related) > 0 {
					return cmp.Or(err, fmt.Errorf("remove it, since %s needs it on", endpoint))
				}
			}
		}
		return harmful(key, value)
	}
}

// quantity reads a time as milliseconds and a size as bytes, closely enough to tell a small one.
func quantity(text string) (float64, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	scale, small := map[string]float64{"": 1, "nanos": 1e-6, "micros": 1e-3, "ms": 1, "s": 1e3, "b": 1, "k": 1 << 10, "kb": 1 << 10}[text[len(digits):]]
	if !small {
		scale = 1 << 20
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	return number * scale, err == nil
}
