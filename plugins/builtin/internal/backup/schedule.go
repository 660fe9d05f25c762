package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"opensearch-charm/juju"
)

// due returns the slot whose backup has yet to start, or zero.
func (p *pass) due() time.Time {
	if p.schedule == nil {
		return time.Time{}
	}
	return dueSlot(p.schedule, p.memory.Since, p.now)
}

// startDue starts the backup of the slot that is due. The slot gives the backup
// its name, so a hook that runs again, or a new leader, finds it and starts no
// second one. A backup that cannot start stays due.
func (p *pass) startDue(ctx context.Context) error {
	slot := p.due()
	if slot.IsZero() || p.memory.Running != "" || !p.repo.writable() {
		return nil
	}
	snapshots, err := p.repo.align(ctx)
	if err != nil || !p.repo.writable() {
		return err
	}
	name := scheduledName(slot)
	started, err := p.repo.running(ctx, name)
	if err != nil {
		return err
	}
	if started == nil && !holds(snapshots, name) {
		if err := p.start(ctx, p.repo, name); errors.Is(err, errBusy) {
			return juju.Maintenance("starting the scheduled backup once other work in the repository ends")
		} else if err != nil {
			return fmt.Errorf("cannot start the scheduled backup: %w", err)
		}
		p.In.Juju.Logf(juju.Info, "started scheduled backup %s", backupID(name))
	}
	p.memory.Since, p.memory.Running = slot, name
	return nil
}

// followBackup records how the last scheduled backup ended, and forgets a
// failure once a later backup of any kind is good.
func (p *pass) followBackup(ctx context.Context) error {
	m := p.memory
	if m.Running != "" {
		if running, err := p.repo.running(ctx, m.Running); err != nil || running != nil {
			return err
		}
	} else if m.Failed == "" {
		return nil
	}
	// The view fails fast if the store is down.
	snapshots, err := p.repo.list(ctx, p.repo.view)
	if err != nil {
		return err
	}
	if m.Running != "" {
		ended, err := p.repo.describe(ctx, m.Running)
		if err != nil {
			return err
		}
		if !ended.good() {
			m.Failed, m.Failure = m.Running, fmt.Sprintf("%.300s", p.repo.redact(ended.flaw()))
			p.In.Juju.Logf(juju.Error, "scheduled backup %s failed: %s", backupID(m.Failed), m.Failure)
		}
		// The check that follows applies the retention.
		m.Running, m.Checked = "", ""
	}
	failedAt := snapshot{Name: m.Failed}.taken()
	if slices.ContainsFunc(snapshots, func(s snapshot) bool { return s.good() && s.taken().After(failedAt) }) {
		m.Failed, m.Failure = "", ""
	}
	return nil
}

// expire deletes the backups that the retention lets go, and reports whether
// it got through them.
func (p *pass) expire(ctx context.Context, snapshots []snapshot) (done bool, err error) {
	expired := batches(p.keep.expired(snapshots, p.now))
	if len(expired) == 0 || !p.repo.writable() {
		return true, nil
	}
	done, err = p.repo.remove(ctx, expired[0]...)
	if errors.Is(err, errBusy) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot delete expired backups: %w", err)
	}
	return done && len(expired) == 1, nil
}
