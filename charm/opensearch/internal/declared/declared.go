// Package declared keeps in force the API objects and the files that the options of
// those names and the plugins declare.
package declared

import (
	"context"
	"slices"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/configfile"
	"opensearch-charm/internal/object"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// Needs is what declared asks of the other parts.
type Needs struct {
	// Read reads all that an action may need.
	Read unit.Run
	// Diffs holds what the plugins declare, by name.
	Diffs func() map[string]plugins.Diff
	// Unknown reports whether nobody can tell what a plugin wants now.
	Unknown func(plugin string) bool
}

// Part works on the leader of the main application. Each unit's workload writes the files that it accepts.
type Part struct {
	workload.Base
	needs *Needs
	pass
}

type pass struct {
	// readers is nil until the cluster has been asked what uses files.
	readers configfile.Readers
	// unaccepted holds the paths of the files that are declared, and that no node is to have.
	unaccepted []string
	// held says which file each template waits for.
	held map[object.ID]juju.Status
	// heldPatterns has the index patterns of those templates.
	heldPatterns []string
}

// New returns the part. The needs may be filled in later.
func New(base workload.Base, needs *Needs) *Part {
	p := &Part{Base: base, needs: needs}
	unit.EachPass(p.Unit, &p.pass)
	return p
}

// Accept decides which files every node is to have.
func (p *Part) Accept() []charm.Step {
	return []charm.Step{{Name: "files", Run: p.OnMain(p.acceptFiles)}}
}

// Apply works on the cluster. The objects go first, since one that goes may free a file.
func (p *Part) Apply() []charm.Step {
	return []charm.Step{
		{Name: "objects", Run: p.OnMain(p.applyObjects)},
		{Name: "files", Run: p.OnMain(p.releaseFiles)},
		{Name: "files", Run: p.OnMain(p.refreshAnalyzers)},
	}
}

func (p *Part) unknown(source string) bool {
	return source != object.OptionSource && source != configfile.OptionSource && p.needs.Unknown(source)
}

// has reports whether the nodes have an OpenSearch plugin.
func (p *Part) has(plugin string) bool {
	inputs := p.Peers.Shared.Inputs()
	return (p.Node.Image.Has(plugin) || inputs.Install[plugin] != "") && !slices.Contains(inputs.Unload, plugin)
}

func (p *Part) reportInherited(label string, sources []string) {
	if len(sources) > 0 {
		p.Report(label, juju.Active("keeping what the former main declared: set it here to take it over: %s", cluster.Some(sources)))
	}
}

// readMain begins an action.
func (p *Part) readMain(ctx context.Context) error {
	if err := p.needs.Read(ctx); err != nil {
		return err
	}
	return p.Unit.RequireMain()
}
