package backup

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

func TestRegistersOnceEveryUnitHasTheKeys(t *testing.T) {
	f := newFake(t, "first", bucket{})
	f.behind = []juju.Unit{"db/1", "db/2"}
	f.shows(juju.StateWaiting, "db/1, db/2")
	assert.Empty(t, f.repositories)

	f.behind = nil
	f.settled()
	assert.True(t, f.called("POST /_snapshot/s3-repository/_verify"))
}

func TestAnIdlePassLeavesTheStoreAlone(t *testing.T) {
	f := related(t)
	remembered, traffic, checked := f.remembered, f.reads+f.writes, f.now
	f.now = f.now.Add(time.Minute)
	f.settled()
	assert.Len(t, f.calls, 2)
	assert.Equal(t, traffic, f.reads+f.writes)
	assert.Equal(t, remembered, f.remembered)
	assert.Equal(t, checked.Add(checkEvery), f.wake)
}

func TestVerifiesAgain(t *testing.T) {
	for name, change := range map[string]func(*fake){
		"new secret key": func(f *fake) { f.bag = with(offered, "secret-key", "new") },
		"new bucket": func(f *fake) {
			f.bag = with(offered, "bucket", "other")
			f.shows(juju.StateMaintenance, "moving the backups")
		},
		"registration removed": func(f *fake) { delete(f.repositories, "s3-repository") },
		"time passed":          func(f *fake) { f.now = f.wake },
	} {
		t.Run(name, func(t *testing.T) {
			f := related(t)
			change(f)
			f.settled()
			assert.True(t, f.called("_verify"))
			assert.Equal(t, f.bag["bucket"], f.repositories["s3-repository"].Settings["bucket"])
			f.settled()
			assert.False(t, f.called("_verify"))
		})
	}
}

func TestTheDigestIsOfNoUseWithoutItsKey(t *testing.T) {
	one, alike := related(t), related(t)
	assert.NotEqual(t, one.remembered, alike.remembered)
}

func TestEachFaultHasAStatusThatClears(t *testing.T) {
	for refusal, message := range map[string]string{
		"wrong-key":      `S3 refuses the keys for bucket "snaps"`,
		"missing-bucket": `S3 bucket "snaps" does not exist`,
		"closed-port":    "cannot connect to S3 endpoint https://s3.test",
		"untrusted":      "https://s3.test is not trusted: set tls-ca-chain",
		"not-tls":        "fails the TLS handshake",
		"unencrypted":    "which may demand backup.s3_encryption in the plugins option; the store says: Access Denied",
		"red-index":      "cannot use the backups in s3://snaps: ",
	} {
		t.Run(refusal, func(t *testing.T) {
			f := related(t)
			f.now, f.refusal = f.wake, refusal
			f.shows(juju.StateBlocked, message)
			remembered := f.remembered
			f.now = f.now.Add(time.Minute)
			f.shows(juju.StateBlocked, message)
			assert.Equal(t, remembered, f.remembered)
			f.refusal = ""
			f.settled()
			assert.True(t, f.called("_verify"))
		})
	}
}

func TestASilentStoreHasAStatus(t *testing.T) {
	f := newFake(t, "first", bucket{})
	f.before = func(call string) error {
		if strings.Contains(call, "_all") {
			return fmt.Errorf("no answer: %w", context.DeadlineExceeded)
		}
		return nil
	}
	f.shows(juju.StateBlocked, "does not answer in time")
}

func TestANewAuthorityRestartsOnlyWhereAReloadMayNotDo(t *testing.T) {
	ca, err := pki.NewCA("private", time.Now())
	require.NoError(t, err)
	for _, c := range []struct {
		version, chain string
		restarts       int
	}{{"3.5.0", ca.CertPEM(), 0}, {"2.19.1", "", 0}, {"2.19.1", ca.CertPEM(), 1}} {
		f := newFake(t, "first", bucket{})
		f.version, f.bag, f.refusal = c.version, with(offered, "tls-ca-chain", c.chain), "untrusted"
		f.shows(juju.StateBlocked, "not trusted")
		assert.Len(t, f.restarts, c.restarts, c.version)
	}
}

func TestRemovalWaitsForABackupAndDeletesNone(t *testing.T) {
	f := related(t)
	f.repositories["theirs"] = definition{Type: "fs"}
	f.hold = true
	id, status, err := f.hook().Create(t.Context(), false)
	require.NoError(t, err)
	assert.Equal(t, "in_progress", status)

	f.bag = nil
	f.shows(juju.StateMaintenance, "once the work in it ends")
	f.finish(stateSuccess)
	f.settled()
	assert.Equal(t, map[string]definition{"theirs": {Type: "fs"}}, f.repositories)
	assert.Equal(t, []string{id}, f.stored())
	assert.Empty(t, f.remembered)
	assert.Empty(t, f.digestKey)
	assert.Empty(t, f.notes)
	f.settled()
	assert.Empty(t, f.calls)
}

func TestSomebodyElsesRepositoryIsLeftAlone(t *testing.T) {
	f := newFake(t, "first", bucket{})
	theirs := map[string]definition{"s3-repository": {Type: "s3", Settings: map[string]string{"bucket": "theirs"}}}
	f.repositories = maps.Clone(theirs)
	f.shows(juju.StateBlocked, `"s3-repository" exists already`)
	f.bag = nil
	f.settled()
	assert.Equal(t, theirs, f.repositories)
}

// dies runs a pass that is killed after some calls, unless it needs no more.
func (f *fake) dies(survived int) bool { return f.diesIn(survived, f.settled) }

func (f *fake) diesIn(survived int, hook func()) (died bool) {
	remembered, digestKey := f.remembered, f.digestKey
	defer func() {
		if f.before, died = nil, recover() != nil; died {
			f.remembered, f.digestKey = remembered, digestKey
		}
	}()
	f.before = func(string) error {
		if len(f.calls) == survived {
			panic("killed")
		}
		return nil
	}
	hook()
	return false
}

func TestAHookMayDieAtAnyCall(t *testing.T) {
	for survived := 0; ; survived++ {
		f := newFake(t, "first", bucket{})
		if !f.dies(survived) {
			require.Greater(t, survived, 5)
			return
		}
		f.settled()
		assert.Len(t, f.bucket["snaps/"], 1, "one claim")
		f.create()
	}
}

func TestRemovalNeedsNothingThatJujuKeeps(t *testing.T) {
	for registering, died := 0, true; died; registering++ {
		for removing := range 5 {
			f := newFake(t, "first", bucket{})
			died = f.dies(registering)
			f.bag, f.remembered = nil, ""
			f.dies(removing)
			f.settled()
			assert.Empty(t, f.repositories)
			assert.Empty(t, f.notes)
		}
	}
}

func TestRemovalSurvivesTheLossOfTheNote(t *testing.T) {
	f := related(t)
	clear(f.notes)
	f.bag = nil
	f.settled()
	assert.Empty(t, f.repositories)
}

func TestNewerFormatsAreRefused(t *testing.T) {
	f := related(t)
	f.remembered = `{"version": 2}`
	f.shows(juju.StateBlocked, "written by a newer release")
	assert.JSONEq(t, `{"version": 2}`, f.remembered)

	f.remembered, f.notes[closedNote] = "", `{"version": 2, "indices": {}}`
	f.shows(juju.StateBlocked, "written by a newer release")
	assert.Contains(t, f.notes, closedNote)

	delete(f.notes, closedNote)
	f.remembered = ""
	f.bucket["snaps/"]["juju-owner-v2-x"] = snapshot{Name: "juju-owner-v2-x"}
	f.shows(juju.StateBlocked, "a newer charm has claimed")
	assert.Equal(t, "true", f.repositories["s3-repository"].Settings["readonly"])
}

func TestOnlyTheOwnerWrites(t *testing.T) {
	first := related(t)
	first.options = options{Schedule: "@hourly", Retention: "1"}
	first.settled()
	id := first.create()

	second := newFake(t, "second", first.bucket)
	second.shows(juju.StateActive, "run claim-backups")
	second.options = first.options
	second.shows(juju.StateBlocked, "backup_schedule is on hold")
	_, err := second.restore(RestoreRequest{BackupID: id})
	require.NoError(t, err)
	_, err = second.hook().Delete(t.Context(), id)
	require.ErrorContains(t, err, "run claim-backups")
	assert.Zero(t, second.writes)

	_, err = second.hook().Claim(t.Context())
	require.NoError(t, err)
	second.settled()
	second.create()

	// The first cluster's check is fresh, so only the write itself can notice.
	first.now = first.now.Add(55 * time.Minute)
	first.remembered = strings.Replace(first.remembered, `"checked-at":"2026-03-01T12:00`, `"checked-at":"2026-03-01T12:55`, 1)
	first.now = first.now.Add(5 * time.Minute)
	writes := first.writes
	first.shows(juju.StateBlocked, "backup_schedule is on hold")
	assert.False(t, first.called("_verify"))
	assert.Equal(t, writes, first.writes)
}

func TestSnapshotsWithNoClaimNeedOne(t *testing.T) {
	f := newFake(t, "first", bucket{"snaps/": {"nightly": {Name: "nightly", State: stateSuccess}}})
	f.shows(juju.StateActive, "run claim-backups")
	assert.Zero(t, f.writes)
}
