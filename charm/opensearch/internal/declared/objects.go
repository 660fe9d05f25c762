package declared

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/configfile"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/usersecret"
	"opensearch-charm/juju"
)

// objects is what all sources declare.
type objects struct {
	object.Wanted
	option object.Option
	// mistakes are those that are found with no cluster.
	mistakes []error
}

func (p *Part) wantedObjects() (objects, error) {
	o := objects{option: object.ReadOption(p.Unit.Options.Objects)}
	for _, mistake := range o.option.Mistakes {
		o.mistakes = append(o.mistakes, juju.Blocked("fix the option: %v", mistake).UntilEvent())
	}
	for _, user := range slices.Sorted(maps.Keys(o.option.PasswordSecrets)) {
		id := object.ID{Kind: object.Users, Name: user}
		password, err := usersecret.Read(p.Juju, o.option.PasswordSecrets[user], object.PasswordKey, fmt.Sprintf("%q", id))
		if err != nil {
			o.option.Objects[id], o.mistakes = nil, append(o.mistakes, err)
		} else if declared := o.option.Objects[id]; declared != nil {
			declared.Secrets = object.PasswordSecret(password)
		}
	}
	sources, diffs := []object.Source{o.option.Source}, p.needs.Diffs()
	for _, name := range slices.Sorted(maps.Keys(diffs)) {
		sources = append(sources, object.Source{Name: name, Objects: diffs[name].Objects})
	}
	var err error
	o.Wanted, err = object.Gather(sources)
	for _, fault := range object.Statuses(o.Faults) {
		o.mistakes = append(o.mistakes, fault)
	}
	return o, err
}

func (p *Part) reconciler(client *api.Client, wanted objects, passwords *passwords) object.Reconciler {
	return object.Reconciler{
		Cluster: object.Cluster{Client: client, HashCost: p.HashCost}, Settings: p.Live, Wanted: wanted.Wanted,
		App: p.Juju.Unit.App() + "/" + p.Unit.Authority.Deployment(), Digest: p.Unit.Authority.Digest, Unknown: p.unknown, Has: p.has,
		// An old node may not read what a new one writes.
		Waits:  func(kind object.Kind) bool { return p.Peers.Upgrading() && !kind.InUpgrade },
		Awaits: p.awaitsFile, Password: passwords.of,
		Circumstances: stored.Digest(p.Peers.Shared.Inputs(), p.Peers.Shared.Files.Digests(), p.Node.Image.Version),
	}
}

func (p *Part) applyObjects(ctx context.Context) error {
	wanted, err := p.wantedObjects()
	for _, mistake := range wanted.mistakes {
		p.Report("objects", mistake)
	}
	if err != nil {
		return err
	}
	if wanted.NeedsPasswords() {
		if err := p.Unit.Recall(unit.UsersLabel); err != nil {
			return err
		}
	}
	client, err := p.Live.SecuredCluster(ctx)
	if client == nil {
		return err
	}
	passwords, err := p.loadPasswords()
	if err != nil {
		return err
	}
	outcome, err := p.reconciler(client, wanted, passwords).Apply(ctx)
	for _, fault := range object.Statuses(outcome.Faults) {
		p.Report("objects", fault)
	}
	p.Unit.WakeNow = p.Unit.WakeNow || outcome.UsersChanged
	p.reportInherited("objects", outcome.Inherited)
	if err == nil {
		passwords.prune(wanted.Wanted, outcome.Record)
	}
	return errors.Join(err, passwords.save(p.Unit))
}

// awaitsFile holds back a template until every running node has the files that it names.
func (p *Part) awaitsFile(id object.ID, o object.Object) error {
	var template struct {
		Components []string `json:"composed_of"`
	}
	_ = json.Unmarshal(o.Body, &template) // OpenSearch will name a mistake.
	status, waits := p.lacking(configfile.AnalysisOf(o.Body))
	for _, name := range template.Components {
		if !waits {
			status, waits = p.held[object.ID{Kind: object.ComponentTemplates, Name: name}]
		}
	}
	if !waits {
		return nil
	}
	if p.held == nil {
		p.held = map[object.ID]juju.Status{}
	}
	p.held[id] = status
	object.EachText(o.Body, func(key, pattern string) {
		if key == ".index_patterns" {
			p.heldPatterns = append(p.heldPatterns, pattern)
		}
	})
	status.Message = fmt.Sprintf("%q waits for %s", id, status.Message)
	return status
}

// AwaitsTemplate reports whether an index that is made now would miss a template that waits for a file.
func (p *Part) AwaitsTemplate(index string) bool {
	return slices.ContainsFunc(p.heldPatterns, func(pattern string) bool {
		matches, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", index)
		return matches
	})
}

// lacking says which of the files that an analysis reads is not on every node.
func (p *Part) lacking(analysis configfile.Analysis) (juju.Status, bool) {
	if at := slices.IndexFunc(p.unaccepted, analysis.Reads); at >= 0 {
		return juju.Waiting("the file %s", p.unaccepted[at]).UntilEvent(), true
	}
	for _, file := range slices.Sorted(maps.Keys(p.Peers.Shared.Files)) {
		if !analysis.Reads(file) {
			continue
		}
		if behind := p.without(file); len(behind) > 0 {
			return juju.Maintenance("%s to reach %s", file, cluster.Some(unit.NodeNames(behind))), true
		}
	}
	return juju.Status{}, false
}
