package helper

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/metrics"
	"opensearch-charm/internal/node"
)

// exporter is the watcher's metrics server. Its faults must not end the watcher,
// so each is logged, once.
type exporter struct {
	server    metrics.Server
	container container
	lastFault string
}

func (c container) newExporter(image node.Image) *exporter {
	return &exporter{container: c, server: metrics.Server{Address: net.JoinHostPort(image.Host, strconv.Itoa(metrics.Port))}}
}

func (e *exporter) follow(ctx context.Context, run string, client *api.Client) {
	watch, err := load[node.Metrics](e.container.root + node.MetricsFile)
	if err == nil {
		err = e.server.Follow(ctx, metrics.State{Metrics: watch, Run: run, Client: client, Logs: e.container.space(e.container.root + node.LogsDir)})
	}
	if err == nil {
		e.lastFault = ""
	} else if err.Error() != e.lastFault {
		e.lastFault = err.Error()
		fmt.Fprintln(e.container.stderr, err)
	}
}
