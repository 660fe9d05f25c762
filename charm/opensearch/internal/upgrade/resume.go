package upgrade

import (
	"context"
	"errors"
	"fmt"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// resumeUpgrade is the resume-upgrade action. Any unit serves it, since the leader
// may be silent.
func (p *Part) resumeUpgrade(ctx context.Context) (map[string]string, error) {
	var params struct {
		Force bool `json:"force"`
	}
	if err := errors.Join(p.Juju.ActionParams(&params), p.needs.Read(ctx), p.Peers.NoGoal); err != nil {
		return nil, err
	}
	set, err := p.set.read(ctx)
	if untrusted(err) {
		return nil, fmt.Errorf("without trust the charm does not set the pace of an upgrade: run juju trust %s --scope=cluster", p.Juju.Unit.App())
	}
	if err != nil {
		return nil, err
	}
	rollout, err := p.rollout(ctx, set)
	if err != nil {
		return nil, err
	}
	next, more := rollout.Next()
	if !more {
		return nil, errors.New("no unit is waiting to be refreshed")
	}
	upgrade := p.follow(rollout)
	if pod, away := rollout.Awaited(); away && !params.Force {
		return nil, fmt.Errorf("%s is not back in the cluster: see its status, and try again when it is", pod.Name)
	}
	if !upgrade.Begun && !params.Force {
		return nil, errors.New("no unit has been refreshed yet: juju status says what the first one waits for")
	}
	// Forcing the first unit is no approval of it.
	if upgrade.Begun {
		// The pass that follows lowers the partition, by when this is committed.
		p.Peers.Own.Approval = cluster.Approval{Revision: rollout.Revision, Outdated: len(rollout.Outdated())}
		upgrade.Resumed, upgrade.Paused = true, false
	}
	result := fmt.Sprintf("the other units follow one at a time, from %s: see juju status", next.Name)
	if p.pause() == cluster.PauseAll {
		result = fmt.Sprintf("%s goes next: see juju status", next.Name)
	}
	if params.Force {
		next = rollout.Forced()
		p.Juju.Logf(juju.Warning, "refreshing %s whatever the restart rules say", next.Name)
		if err := p.set.replace(ctx, rollout, next); err != nil {
			return nil, err
		}
		result = fmt.Sprintf("%s goes next, whatever the restart rules say", next.Name)
	}
	p.Alarm.Wake()
	return map[string]string{"result": result}, p.Unit.SavePeers(ctx)
}

// pause is the option. checkPause reports a mistake in it.
func (p *Part) pause() cluster.Pause {
	pause, _ := cluster.ParsePause(p.Unit.Options.Pause)
	return pause
}

func (p *Part) checkPause(context.Context) error {
	if _, err := cluster.ParsePause(p.Unit.Options.Pause); err != nil {
		return juju.Blocked("%v", err).UntilEvent()
	}
	return nil
}
