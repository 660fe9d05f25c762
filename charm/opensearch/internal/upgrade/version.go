package upgrade

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
)

// announceDefaultVersion shows the default image's version until the container
// has answered. The API is never asked, since the node may be down.
func (p *Part) announceDefaultVersion(context.Context) error {
	if p.Peers.Shared.Version != "" {
		return nil
	}
	text, err := fs.ReadFile(p.Dir, "workload_version")
	if err != nil {
		return fmt.Errorf("cannot read the default version: %w", err)
	}
	return p.Unit.AnnounceVersion(strings.TrimSpace(string(text)))
}
