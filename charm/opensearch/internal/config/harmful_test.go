package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/setting"
)

func TestHarmfulValues(t *testing.T) {
	for line, fix := range map[string]string{
		"cluster.publish.timeout=1ms":                                       "at least 1s",
		"cluster.publish.timeout=999 MS":                                    "at least 1s",
		"cluster.publish.timeout=0d":                                        "at least 1s",
		"cluster.publish.timeout=1s":                                        "",
		"cluster.publish.timeout=1m":                                        "",
		"cluster.publish.timeout=soon":                                      "",
		"cluster.fault_detection.leader_check.timeout=5000micros":           "at least 100ms",
		"cluster_manager.throttling.retry.base.delay=0":                     "at least 1ms",
		"search_backpressure.search_task.heap_moving_average_window_size=0": "at least 1,",
		"search_backpressure.search_task.heap_moving_average_window_size=1": "",
		"http.max_content_length=100b":                                      "at least 64kb",
		"http.max_content_length=1m":                                        "",
		"cluster.application_templates.enabled=true":                        "remove it",
		"cluster.application_templates.enabled=false":                       "",
		"search.max_buckets=0":                                              "",
	} {
		key, value, _ := strings.Cut(line, "=")
		if err := harmful(key, setting.Text(value)); fix == "" {
			assert.NoError(t, err, line)
		} else {
			assert.ErrorContains(t, err, fix, line)
		}
	}
}
