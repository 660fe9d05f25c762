package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

const (
	// checkEvery bounds how long a revoked key or another cluster's claim goes
	// unnoticed while nothing is written.
	checkEvery = 15 * time.Minute
	// retryAfter is the wait for work that OpenSearch does in the background.
	retryAfter = 15 * time.Second
)

// Service is backups in one hook.
type Service struct {
	Drivers Drivers
	In      plugins.Input
	Cluster plugins.Cluster
}

func (s Service) api() *api.Client { return api.Through(s.Cluster) }

// store returns nil while there is no relation or the plugin is off.
func (s Service) store() (*Store, error) {
	if !s.In.Enabled {
		return nil, nil
	}
	return s.Drivers.Data(s.In)
}

// Reconcile is the leader's pass. It tidies up after a dead restore,
// registers and verifies the store or removes its registration, and runs the
// schedule and the retention. With nothing to do, it reads the registrations
// and leaves the store alone. With no store either, it makes no call.
func (s Service) Reconcile(ctx context.Context) error {
	reopenErr := s.tidy(ctx)
	m, err := recall(s.Cluster)
	if err != nil {
		return cmp.Or(reopenErr, err)
	}
	outcome := s.reconcile(ctx, &m)
	if choice := s.Drivers.choice(s.In, outcome); choice != nil {
		outcome = errors.Join(outcome, choice)
	}
	return cmp.Or(m.store(s.Cluster), reopenErr, outcome)
}

// Mend is the leader's pass while the cluster is red or upgrading. It only tidies up
// after a dead restore.
func (s Service) Mend(ctx context.Context) error {
	if err := s.tidy(ctx); err != nil {
		return err
	}
	// The plugin's Diff reports a store that is wrong.
	if store, _ := s.store(); store != nil {
		return juju.Active("scheduled backups and changes of store wait while the cluster is red or upgrading")
	}
	return nil
}

func (s Service) reconcile(ctx context.Context, m *memory) error {
	var opts options
	if err := s.In.Juju.Config(&opts); err != nil {
		return err
	}
	opts.Schedule, opts.Retention = strings.TrimSpace(opts.Schedule), strings.TrimSpace(opts.Retention)
	now := s.Cluster.Now().UTC().Truncate(time.Second)
	schedule, badSchedule := parseSchedule(opts.Schedule, now)
	keep, badRetention := parseRetention(opts.Retention)

	store, err := s.store()
	if err != nil {
		return err
	}
	p := &pass{Service: s, memory: m, now: now, schedule: schedule, keep: keep}
	badOption := s.Drivers.checkOptions(s.In)
	if store == nil {
		return cmp.Or(p.withdraw(ctx), badSchedule, badRetention, badOption, p.unrelated())
	}
	if m.leaves(store) {
		return cmp.Or(p.leave(ctx), error(errMoving))
	}
	if p.repo, err = openRepository(ctx, s.Cluster, store, hookTimeout); err != nil {
		return err
	}
	if badOption != nil {
		// The last good options go on. With none, a guess could write what should be encrypted.
		if _, ok := p.repo.registered[p.repo.main]; !ok {
			return badOption
		}
		p.repo.keepTuning(store.Settings, p.repo.main)
	}
	if badSchedule != nil {
		// The last good schedule goes on.
		p.schedule, _ = parseSchedule(m.Schedule, now)
	} else if m.Schedule != opts.Schedule {
		m.Schedule, m.Since = opts.Schedule, now
	}
	m.Location = store.Location
	if p.schedule == nil {
		m.Running, m.Failed, m.Failure = "", "", ""
	}
	if err := p.run(ctx); err != nil {
		m.Checked, m.CheckedAt = "", time.Time{}
		fault := p.report(err)
		if mistake := cmp.Or(badSchedule, badRetention, badOption); mistake != nil {
			// It stands for the fault too, whose end sends no event.
			return juju.Blocked("%v", mistake)
		}
		return fault
	}
	return cmp.Or(badSchedule, badRetention, badOption, p.status())
}

// pass is one run of Reconcile.
type pass struct {
	Service
	repo     *repository
	memory   *memory
	now      time.Time
	schedule cron.Schedule
	keep     retention
	// unexpired is why old backups could not be deleted, which must not stop new ones.
	unexpired error
}

// errMoving ends the pass that has left a store. Only the next one brings the new store's keys.
var errMoving = juju.Maintenance("moving the backups to another store")

// leave removes the registrations, which OpenSearch refuses while a backup, restore or
// deletion runs there. Until then Diff keeps the store's keys on the nodes.
func (p *pass) leave(ctx context.Context) error {
	repo, err := openRepository(ctx, p.Cluster, nil, hookTimeout)
	if err != nil {
		return err
	}
	if err := repo.unregisterOthers(ctx); errors.Is(err, errBusy) {
		return juju.Maintenance("removing the backup repository once the work in it ends")
	} else if err != nil {
		return err
	}
	next := memory{Schedule: p.memory.Schedule, Since: p.memory.Since}
	if name := cmp.Or(p.memory.Running, p.memory.Failed); name != "" {
		// That slot is not known to have a good backup, so it is due again in the next store.
		before := time.Second
		if every, ok := p.schedule.(cron.ConstantDelaySchedule); ok {
			before = every.Delay
		}
		next.Since = snapshot{Name: name}.taken().Add(-before)
	}
	*p.memory = next
	p.Cluster.WakeAt(p.now)
	return nil
}

// withdraw undoes the registration. The backups stay where they are.
func (p *pass) withdraw(ctx context.Context) error {
	noted, err := p.notedRegistration(ctx)
	if err != nil || !noted && *p.memory == (memory{}) {
		return err
	}
	if err := p.leave(ctx); err != nil {
		return err
	}
	if err := removeDigestKey(p.In.Juju); err != nil {
		return err
	}
	if err := p.deleteIndex(ctx, objectsIndex); err != nil {
		p.In.Juju.Logf(juju.Warning, "%v", err)
	}
	*p.memory = memory{}
	if !noted {
		return nil
	}
	return p.setNote(ctx, registeredNote, "")
}

func (p *pass) unrelated() error {
	if p.schedule == nil || !p.In.Enabled {
		return nil
	}
	return juju.Blocked("backup_schedule is set: %s, or reset the option", p.Drivers.integrate()).UntilEvent()
}

func (p *pass) run(ctx context.Context) error {
	// A unit that is away must not stop the schedule of a store that is
	// registered, so only the check waits for it.
	behind := p.Cluster.Behind()
	waiting := juju.Waiting("waiting for the backup credentials to reach %s", cluster.Some(behind))
	if len(behind) > 0 && !p.repo.current() {
		return waiting
	}
	if p.repo.current() {
		if err := p.followBackup(ctx); err != nil {
			return err
		}
	}
	if len(behind) == 0 {
		if err := p.check(ctx); err != nil {
			return p.blameNodes(ctx, err)
		}
	}
	if err := p.startDue(ctx); err != nil || len(behind) == 0 {
		return err
	}
	return waiting
}

// check registers and verifies the store and expires old backups, unless it
// did so a short while ago and nothing has changed.
func (p *pass) check(ctx context.Context) error {
	key, err := digestKey(p.In.Juju)
	if err != nil {
		return err
	}
	m, repo := p.memory, p.repo
	if repo.current() && m.Checked == repo.digest(key, p.keep) && p.now.Sub(m.CheckedAt).Abs() < checkEvery {
		return nil
	}
	if err := p.awaitPlugin(ctx); err != nil {
		return err
	}
	if err := repo.unregisterOthers(ctx); err != nil {
		return err
	}
	if _, ours := repo.registered[repo.view]; !ours && repo.registered[repo.main].Type != "" {
		return juju.Blocked("a snapshot repository named %q exists already: unregister it, which deletes no snapshot", repo.main)
	}
	noted, err := p.notedRegistration(ctx)
	if err == nil && !noted {
		err = p.setNote(ctx, registeredNote, string(stored.Encode(registration{})))
	}
	if err != nil {
		return err
	}
	if err := repo.register(ctx, repo.view, repo.viewDefinition()); err != nil {
		return err
	}
	snapshots, err := repo.align(ctx)
	if err != nil {
		return err
	}
	m.LastGood = repo.lastGood(snapshots)
	if err := repo.verify(ctx); err != nil {
		return err
	}
	done, err := p.expire(ctx, snapshots)
	m.Checked, m.CheckedAt, p.unexpired = "", time.Time{}, err
	if done {
		m.Checked, m.CheckedAt = repo.digest(key, p.keep), p.now
	}
	return nil
}

// status asks for the next pass, and says what the operator should know.
func (p *pass) status() error {
	m := p.memory
	wake := m.CheckedAt.Add(checkEvery)
	switch {
	case m.Running != "", m.Checked == "" && p.unexpired == nil:
		wake = p.now.Add(retryAfter)
	case m.Checked == "":
		// The status of that fault brings other passes, ever further apart.
		wake = p.now.Add(checkEvery)
	}
	if p.schedule != nil {
		if next := p.schedule.Next(m.Since); next.After(p.now) && next.Before(wake) {
			wake = next
		}
	}
	p.Cluster.WakeAt(wake)

	switch {
	case !p.repo.writable() && p.schedule != nil:
		return juju.Blocked("backup_schedule is on hold, since %s", p.repo.notOwner())
	case !p.repo.writable():
		return juju.Active("%s", p.repo.notOwner())
	case m.Failed != "":
		return juju.Blocked("scheduled backup %s failed: run create-backup, or wait for the next (%s)", backupID(m.Failed), m.Failure)
	case p.unexpired != nil:
		return p.report(p.unexpired)
	}
	return nil
}

// report turns the failure of a pass into a status.
func (p *pass) report(err error) error {
	if errors.Is(err, errBusy) {
		return juju.Maintenance("updating the backup repository once the work in it ends")
	}
	var message string
	if fault, ok := errors.AsType[*FaultError](err); ok {
		if fault.Restart != "" {
			if err := p.Cluster.RequestRestart(fault.Restart); err != nil {
				return err
			}
		}
		message = fault.Message
	} else if _, ok := errors.AsType[*refusal](err); ok {
		message = fmt.Sprintf("cannot use the backups in %s: %.300v", p.repo.store.Location, err)
	} else {
		return err
	}
	if slot := p.due(); !slot.IsZero() {
		message += "; a scheduled backup is overdue"
	}
	return juju.Blocked("%s", message)
}
