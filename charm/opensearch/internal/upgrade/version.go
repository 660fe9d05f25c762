package upgrade

import (
	"context"
	"errors"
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
	p.Unit.AnnounceVersion(strings.TrimSpace(string(text)))
	return nil
}

// showVersion puts the leader's choice in juju status. Every unit must, since Juju
// shows the version of the unit that has the newest, and a new unit's is empty.
func (p *Part) showVersion(context.Context) error {
	const key = "version-v1"
	version := p.Peers.Shared.Version
	if version == "" {
		return nil
	}
	state, err := p.Juju.State()
	if err != nil || state[key] == version {
		return err
	}
	return errors.Join(p.Juju.SetVersion(version), p.Juju.SetState(key, version))
}
