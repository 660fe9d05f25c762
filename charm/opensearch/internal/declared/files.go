package declared

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/configfile"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// wantedFiles works out what the nodes are to have. Admit judges each file that is new or has changed.
func (p *Part) wantedFiles(admit func(path string, content []byte) error) configfile.Accepted {
	option, mistakes := configfile.ReadOption(p.Unit.Options.Files)
	for i, mistake := range mistakes {
		mistakes[i] = juju.Blocked("fix the option: %v", mistake).UntilEvent()
	}
	sources, diffs := []configfile.Source{option}, p.needs.Diffs()
	for _, name := range slices.Sorted(maps.Keys(diffs)) {
		source := configfile.Source{Name: name, Files: map[string]configfile.Content{}}
		for path, file := range diffs[name].Files {
			source.Files[path] = file
		}
		sources = append(sources, source)
	}
	rules := configfile.Rules{App: p.Juju.Unit.App(), Digest: p.Unit.Authority.Digest, Unknown: p.unknown, Admit: admit}
	accepted := rules.Accept(p.Peers.Shared.Files, sources)
	accepted.Faults = slices.Concat(mistakes, accepted.Faults)
	for _, source := range sources {
		for path := range source.Files {
			if _, has := accepted.Files[path]; !has {
				p.unaccepted = append(p.unaccepted, path)
			}
		}
	}
	slices.Sort(p.unaccepted)
	return accepted
}

// someNodeFails reports whether a node does not start. A file may be the cause, since OpenSearch's
// plugins read theirs then. So no correction waits for a cluster, or for the end of an upgrade.
func (p *Part) someNodeFails() bool {
	return len(p.Peers.StayingWhere(func(u peer.Unit) bool { return u.Failing })) > 0
}

// filesWait reports whether the files stay as they are: a unit of an older release
// would neither write them nor pass them on.
func (p *Part) filesWait() bool { return p.Peers.Upgrading() && !p.someNodeFails() }

// acceptFiles publishes the digests, with the contents in a secret.
func (p *Part) acceptFiles(ctx context.Context) error {
	if p.filesWait() {
		return nil
	}
	accepted := p.wantedFiles(func(path string, content []byte) error {
		if err := p.Declared.CheckFree(path); err != nil {
			return asWaiting(err)
		}
		return asWaiting(p.tryFile(ctx, path, content))
	})
	for _, fault := range accepted.Faults {
		p.Report("files", fault)
	}
	p.reportInherited("files", accepted.Inherited)
	p.reportOldMembers(accepted.Files)
	return p.publishFiles(accepted.Files, accepted.Contents)
}

// reportOldMembers names the applications whose charm writes no files.
func (p *Part) reportOldMembers(files node.Files) {
	var apps []string
	for _, u := range p.Peers.StayingWhere(func(u peer.Unit) bool { return u.Up && u.Files == nil }) {
		if u.App() != p.Juju.Unit.App() && !slices.Contains(apps, u.App()) {
			apps = append(apps, u.App())
		}
	}
	if len(files) > 0 && len(apps) > 0 {
		p.Report("files", juju.Blocked("refresh %s to this charm: an older one gives its nodes no files", cluster.Some(apps)).UntilEvent())
	}
}

// asWaiting keeps a call that has failed from being taken for the file's fault.
func asWaiting(err error) error {
	if err == nil || errors.As(err, new(juju.Status)) {
		return err
	}
	return juju.Waiting("waiting to check a file: %v", err)
}

// publishFiles goes by what the secret holds, since Juju may commit that and not the peer data.
func (p *Part) publishFiles(files node.Files, declared peer.Contents) error {
	last, err := unit.Load[peer.Contents](p.Unit, unit.FilesLabel)
	if err != nil {
		return err
	}
	contents := peer.Contents{}
	for _, file := range files {
		for _, known := range []peer.Contents{last, declared} {
			if content, has := known[file.Digest]; has {
				contents[file.Digest] = content
			}
		}
	}
	if !maps.EqualFunc(contents, last, slices.Equal) {
		if err := unit.Store(p.Unit, unit.FilesLabel, contents); err != nil {
			return err
		}
	}
	p.Peers.Shared.Files = files
	return nil
}

func (p *Part) listReaders(ctx context.Context) (_ configfile.Readers, err error) {
	if p.readers == nil {
		p.readers, err = configfile.ListReaders(ctx, p.Live.Client)
	}
	return p.readers, err
}

// tryFile has this unit's node build each analyzer that reads a file with its new content.
// An index would go on with a bad one, until its shards next start and fail.
func (p *Part) tryFile(ctx context.Context, path string, content []byte) error {
	if _, changes := p.Peers.Shared.Files[path]; !changes || p.Peers.Shared.Cluster.UUID == "" {
		return nil
	}
	unchecked := juju.Waiting("waiting for the leader's node, to check the new %s", path)
	switch client, err := p.Live.SecuredCluster(ctx); {
	case client == nil && p.someNodeFails():
		return nil
	case client == nil:
		return cmp.Or(err, error(unchecked))
	}
	readers, err := p.listReaders(ctx)
	if err != nil {
		return err
	}
	if len(readers.Of(path)) > 0 && !p.Live.Joined {
		return unchecked
	}
	tried := map[string]bool{}
	for _, id := range readers.Of(path) {
		for i, today := range readers[id].Trials(path, path) {
			if tried[string(today)] {
				continue
			}
			tried[string(today)] = true
			instead, err := p.Declared.Try(content)
			if err != nil {
				return err
			}
			err = p.Live.Local.Do(ctx, http.MethodPost, "/_analyze", readers[id].Trials(path, instead)[i], nil)
			reason, refused := object.Refusal(err)
			if err != nil && !refused {
				return err
			}
			// The content is to blame only if the analyzer works without it.
			if refused && !errors.As(p.Live.Local.Do(ctx, http.MethodPost, "/_analyze", today, nil), new(*api.Error)) {
				return juju.Blocked("fix %q: %.300s; %s cannot read it, so the last good one stays", path, reason, id)
			}
		}
	}
	return nil
}

// without lists the units whose running node lacks a file as it is now. One that is down gets it before it starts.
func (p *Part) without(path string) []juju.Unit {
	return slices.DeleteFunc(slices.Clone(p.Peers.FleetGoal.Staying), func(u juju.Unit) bool {
		report := p.Peers.Of(u)
		return !report.Up && !p.Live.Members.Has(u.Pod()) || report.Files[path] == p.Peers.Shared.Files[path].Digest
	})
}

// releaseFiles lets go of the dropped files that nothing uses. Only a running cluster can tell,
// but one of them may be why none runs.
func (p *Part) releaseFiles(ctx context.Context) error {
	files := maps.Clone(p.Peers.Shared.Files)
	dropped := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(path string) bool { return !files[path].Dropped })
	if len(dropped) == 0 || p.filesWait() {
		return nil
	}
	client, err := p.Live.SecuredCluster(ctx)
	if client == nil && !p.someNodeFails() {
		return err
	}
	var readers configfile.Readers
	if client != nil {
		// Objects may have changed since the pass last asked.
		if readers, err = configfile.ListReaders(ctx, client); err != nil {
			return err
		}
	}
	for _, path := range dropped {
		if file, users := files[path], readers.Of(path); len(users) > 0 {
			file.InUse = true
			files[path] = file
			p.Report("files", object.InUse(path, users))
		} else if client != nil || !file.InUse {
			delete(files, path)
			// This unit has written its files already.
			p.Unit.WakeNow = true
		}
	}
	return p.publishFiles(files, nil)
}

// refreshAnalyzers puts changed files in force where OpenSearch can, and names the other indices.
func (p *Part) refreshAnalyzers(ctx context.Context) error {
	client, err := p.Live.SecuredCluster(ctx)
	if client == nil {
		return err
	}
	stale, err := configfile.Refresher{
		Client: client, Settings: p.Live, Deployment: p.Unit.Authority.Deployment(), CanRefresh: p.has(object.ISMPlugin),
		Everywhere: func(path string) bool {
			behind := p.without(path)
			if len(behind) > 0 {
				p.Report("files", juju.Maintenance("waiting for %s to reach %s", path, cluster.Some(unit.NodeNames(behind))))
			}
			return len(behind) == 0
		},
	}.Refresh(ctx, p.Peers.Shared.Files.Digests())
	byRestart := map[bool][]string{}
	for _, index := range slices.Sorted(maps.Keys(stale)) {
		byRestart[stale[index].Restart] = append(byRestart[stale[index].Restart], index)
	}
	if indices := byRestart[false]; len(indices) > 0 {
		p.Report("files", juju.Blocked("a file has changed: to use it, close and open %s", cluster.Some(indices)))
	}
	if indices := byRestart[true]; len(indices) > 0 {
		p.Report("files", juju.Blocked("a Hunspell dictionary has changed: run the restart action, to use it in %s", cluster.Some(indices)))
	}
	return err
}
