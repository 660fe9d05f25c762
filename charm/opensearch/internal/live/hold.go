package live

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// Hold returns the hold that is in place, and the settings that it is among.
func (v *View) Hold(ctx context.Context) (cluster.Hold, api.Settings, error) {
	settings, settingsErr := v.Settings(ctx)
	hold, err := cluster.ReadHold(settings)
	return hold, settings, cmp.Or(settingsErr, err)
}

// TakeHold turns allocation down for a turn.
func (v *View) TakeHold(ctx context.Context, turn string) error {
	if len(v.Members.Nodes) > 1 {
		settings, err := v.Settings(ctx)
		if err != nil {
			return err
		}
		hold, err := cluster.TakeHold(settings, turn, v.Now())
		if err == nil {
			err = v.UpdateSettings(ctx, hold)
		}
		if err != nil {
			return fmt.Errorf("cannot turn allocation down: %w", err)
		}
	}
	return nil
}

// StillHeld asks anew whether nobody has ended the hold of a turn.
func (v *View) StillHeld(ctx context.Context, turn string) (bool, error) {
	if len(v.Members.Nodes) <= 1 {
		return true, nil
	}
	v.Outdate()
	hold, _, err := v.Hold(ctx)
	return hold.Turn == turn, err
}

// Flush only shortens the recovery, so no restart depends on it.
func (v *View) Flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := v.Client.Flush(ctx); err != nil {
		v.Juju.Logf(juju.Info, "restarting without a flush: %v", err)
	}
}

// ReleaseHold puts allocation back to what it was, if there is a hold and it is over.
func (v *View) ReleaseHold(ctx context.Context, over func(cluster.Hold) bool) error {
	hold, settings, err := v.Hold(ctx)
	if err != nil || hold.Turn == "" || !over(hold) {
		return err
	}
	if err := v.UpdateSettings(ctx, hold.Release(settings)); err != nil {
		return fmt.Errorf("cannot turn allocation up: %w", err)
	}
	return nil
}

// NoteArchived lets every unit tell of archived settings that were cleared.
func (v *View) NoteArchived(keys []string) {
	if len(keys) > 0 {
		v.Juju.Logf(juju.Warning, "cleared settings that this OpenSearch does not know: %s", strings.Join(keys, ", "))
		v.Peers.Shared.Archived = peer.Archived{Keys: keys, At: v.Now().UTC()}
	}
}

// AmidArchived makes an update of the settings in a cluster whose manager may be
// new. With any update, that one archives the keys that it does not know, and
// from then on refuses all updates, the operator's too, until they are cleared.
func (v *View) AmidArchived(ctx context.Context, update func() error) error {
	if err := v.ClearArchived(ctx); err != nil {
		return err
	}
	if err := update(); err != nil {
		return err
	}
	return v.ClearArchived(ctx)
}

// ClearArchived removes the settings that OpenSearch has archived.
func (v *View) ClearArchived(ctx context.Context) error {
	keys, err := cluster.ClearArchived(ctx, v)
	if err != nil {
		return fmt.Errorf("cannot clear the archived settings: %w", err)
	}
	v.NoteArchived(keys)
	return nil
}
