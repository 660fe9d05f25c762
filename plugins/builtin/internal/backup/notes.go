package backup

import (
	"context"
	"fmt"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// Notes are persistent settings. Each is written before the change that it
// tells of and deleted once that is undone, so its absence proves that nothing
// is left to undo, whichever hook died and whichever deployment had the volumes before.
const (
	// closedNote holds closedIndices.
	closedNote = cluster.RecordPrefix + "backup.closed"
	// registeredNote holds a registration.
	registeredNote = cluster.RecordPrefix + "backup.registered"
)

// registration says that a repository of ours may be registered.
type registration struct{}

// FormatVersion implements stored.Format.
func (registration) FormatVersion() int { return 1 }

// notedRegistration reports whether the note is there. A bare "true" is version 1.
func (s Service) notedRegistration(ctx context.Context) (bool, error) {
	text, err := s.Cluster.Persistent(ctx, registeredNote)
	if err != nil || text == "true" {
		return err == nil, err
	}
	if _, err := stored.Decode[registration]([]byte(text)); err != nil {
		return false, juju.Blocked("setting backup.registered: %v", err)
	}
	return text != "", nil
}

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
