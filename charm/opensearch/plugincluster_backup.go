package opensearch

import (
	"context"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/backup"
)

var _ backup.Cluster = pluginCluster{}

// Settings implements backup.Cluster.
func (c pluginCluster) Settings(ctx context.Context) (api.Settings, error) {
	return c.o.view.Settings(ctx)
}
