package backup

import (
	"context"
	"fmt"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
)

// Notes are persistent settings. Each is written before the change that it
// tells of and deleted once that is undone, so its absence proves that nothing
// is left to undo, whichever hook died and whichever deployment had the volumes before.
const (
	// closedNote holds closedIndices.
	closedNote = cluster.RecordPrefix + "backup.closed"
	// registeredNote says that a repository of ours may be registered.
	registeredNote = cluster.RecordPrefix + "backup.registered"
)

// setNote deletes the note if text is "".
func (s Service) setNote(ctx context.Context, key, text string) error {
	change := api.Change{key: nil}
	if text != "" {
		change.Set(key, setting.Text(text))
	}
	if err := s.api().UpdateSettings(ctx, api.Update{Persistent: change}); err != nil {
		return fmt.Errorf("cannot update the setting %s: %w", key, err)
	}
	return nil
}
