package trust

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// A rotation has these stages, and each unit acts on the one that is in its secret:
//
//	Stage         Signs  Trusted, and given to clients
//	trust both    old    old and new
//	issue anew    new    old and new
//	drop the old  new    new
//
// The main's leader moves on once every unit of every application has confirmed the
// stage. So no two nodes are more than one apart, and those accept each other. The
// secret and the databags hold all of it, so any leader can go on after any hook.
var stages = []unit.Stage{unit.TrustBoth, unit.IssueAnew, unit.DropOld}

// trustDigest is what a unit confirms. The last stage has the same as the time after it.
func trustDigest(authority *unit.Authority) string {
	return stored.Digest(authority.CertPEM(), authority.Roots())
}

func (p *Part) confirmStage(context.Context) error {
	if p.Unit.Authority.Rotation.Stage == "" || p.nodeHasStage() && p.clientsHaveStage() {
		p.Peers.Own.Trust = trustDigest(p.Unit.Authority)
	}
	return nil
}

func (p *Part) nodeHasStage() bool {
	if p.Node.Process.Stopped() {
		// Only a pass starts it, and that writes the files first.
		return true
	}
	// The files keep the last HTTP certificate until the clients have the root of the next.
	live := p.Node.Process.Live.Certificates
	return p.Files.Written() && p.Node.Process.Up() && live == p.Files.Staged.Certificates &&
		live.Authority == cmp.Or(p.Peers.Own.NextAuthority, p.Unit.Authority.CertPEM())
}

func (p *Part) clientsHaveStage() bool {
	return slices.Equal(p.Peers.Shared.Announced, unit.RootDigests(p.Unit.ServedAuthorities()))
}

// behind lists the units that have yet to confirm the stage. A leaving one tells
// nothing, so it counts until it has gone.
func (p *Part) behind() []juju.Unit {
	wanted := trustDigest(p.Unit.Authority)
	return slices.DeleteFunc(p.Peers.EveryUnit(), func(other juju.Unit) bool { return p.Peers.Of(other).Trust == wanted })
}

func (p *Part) advanceStage(context.Context) error {
	authority := p.Unit.Authority
	if authority.Rotation.Stage == "" {
		return nil
	}
	if !p.Unit.LeadsMain {
		if p.Peers.Own.Trust == trustDigest(authority) {
			return stageStatus(authority, "this unit is ready").UntilEvent()
		}
		return stageStatus(authority, "waiting for this unit's node and the clients' secrets")
	}
	if behind := p.behind(); len(behind) > 0 {
		return stageStatus(authority, "waiting for "+cluster.Some(behind))
	}
	if due := authority.Rotation.Trusted.Add(authority.Rotation.Grace); p.Now().Before(due) {
		p.Unit.WakeBy(due)
		return stageStatus(authority, "clients have until "+due.Format(time.RFC3339)).UntilEvent()
	}
	p.Unit.WakeNow = true
	if latest, err := p.Secrets.LatestAuthority(); err != nil || !maps.Equal(latest.Content(), authority.Content()) {
		return cmp.Or(err, error(stageStatus(authority, "waiting for Juju to tell of the secret's change")))
	}
	next, err := nextStage(*authority, p.Now())
	if err != nil {
		return err
	}
	if _, err := p.Secrets.Put(juju.AppOwned, unit.AuthorityLabel, next.Content()); err != nil {
		return err
	}
	if next.Rotation.Stage != authority.Rotation.Stage {
		p.Juju.Logf(juju.Info, "rotating the CA: the stage %q is done", authority.Rotation.Stage)
	}
	return stageStatus(authority, "every unit is ready")
}

// nextStage returns what follows once every unit has confirmed.
func nextStage(authority unit.Authority, now time.Time) (*unit.Authority, error) {
	last := authority.Rotation
	authority.Rotation = unit.Rotation{Deployment: last.Deployment}
	switch {
	case last.Stage == unit.TrustBoth && last.Trusted.IsZero() && last.Grace > 0:
		authority.Rotation = last
		authority.Rotation.Trusted = now.UTC()
	case last.Stage == unit.TrustBoth:
		ca, err := pki.ParseCA(last.Other, last.OtherKey)
		if err != nil {
			return nil, fmt.Errorf("cannot use the new CA: %w", err)
		}
		authority.Rotation.Stage, authority.Rotation.Other, authority.CA = unit.IssueAnew, authority.CertPEM(), ca
	case last.Stage == unit.IssueAnew:
		authority.Rotation.Stage = unit.DropOld
	}
	return &authority, nil
}

func stageName(stage unit.Stage) string {
	return fmt.Sprintf("stage %d of %d, %s", slices.Index(stages, stage)+1, len(stages), stage)
}

func stageStatus(authority *unit.Authority, detail string) juju.Status {
	return juju.Maintenance("%s: %s", stageName(authority.Rotation.Stage), detail)
}
