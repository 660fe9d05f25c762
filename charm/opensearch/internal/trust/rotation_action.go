package trust

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

const rotateAction = "rotate-ca"

const (
	// defaultGrace lets a related client run its hook, and load the new bundle.
	defaultGrace = time.Minute
	maxGrace     = 30 * 24 * time.Hour
)

// rotateCA only stores the first stage. The passes that follow the commit do the rest.
func (p *Part) rotateCA(ctx context.Context) (map[string]string, error) {
	var params struct {
		Grace string `json:"grace"`
	}
	if err := errors.Join(p.Juju.ActionParams(&params), p.Unit.RequireLeader()); err != nil {
		return nil, err
	}
	given := strings.ToLower(strings.Join(strings.Fields(params.Grace), ""))
	grace, err := time.ParseDuration(cmp.Or(given, defaultGrace.String()))
	if err != nil || grace < 0 || grace > maxGrace {
		return nil, fmt.Errorf("grace is %.40q: give a time from 0s to 720h, such as 10m or 48h", params.Grace)
	}
	if err := cmp.Or(p.Unit.Read(ctx), p.Unit.RequireMain(), p.Unit.ReadAuthority(ctx)); err != nil {
		return nil, err
	}
	if err := p.needs.HearMembers(ctx); err != nil {
		return nil, err
	}
	authority := p.Unit.Authority
	switch stage := authority.Rotation.Stage; {
	case stage == "" && given == "" && p.Peers.Shared.RemoteCAs != "":
		return nil, errors.New("other clusters trust this CA: give a grace, such as grace=48h, " +
			"in which to put the new transport-ca of get-password into their remote_cluster_cas")
	case stage == "":
		if authority.Rotation, err = p.firstStage(); err != nil {
			return nil, err
		}
	case stage != unit.TrustBoth || given == "":
		return nil, fmt.Errorf("a rotation is under way, at %s: follow it in juju status", stageName(stage))
	}
	authority.Rotation.Grace = grace
	if _, err := p.Secrets.Put(juju.AppOwned, unit.AuthorityLabel, authority.Content()); err != nil {
		return nil, err
	}
	p.Alarm.Wake()
	return map[string]string{
		"status": "the CA is being replaced, with no restart: follow the stages in juju status", "ca-chain": p.Unit.ServedAuthorities(),
	}, nil
}

func (p *Part) firstStage() (unit.Rotation, error) {
	if p.Peers.Upgrading() {
		return unit.Rotation{}, errors.New("an upgrade is under way: rotate the CA once it has ended")
	}
	silent := slices.DeleteFunc(p.Peers.EveryUnit(), func(other juju.Unit) bool { return p.Peers.Of(other).Trust != "" })
	if len(silent) > 0 {
		return unit.Rotation{}, fmt.Errorf("cannot tell which CA is in force on %s: wait for new units, refresh an application "+
			"that has an older charm, and integrate one that is no longer related", cluster.Some(silent))
	}
	// With a name of its own, a person can tell whose a certificate is.
	ca, err := pki.NewCA(p.Juju.Unit.App()+" CA "+p.Now().UTC().Format("2006-01-02 15:04:05"), p.Now())
	if err != nil {
		return unit.Rotation{}, err
	}
	return unit.Rotation{Deployment: p.Unit.Authority.Deployment(), Stage: unit.TrustBoth, Other: ca.CertPEM(), OtherKey: ca.KeyPEM()}, nil
}
