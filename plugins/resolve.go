package plugins

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

// resolver holds the state of one Resolve.
type resolver struct {
	*Manager
	in      Input
	cfg     Config
	choices map[string]choice
	// unreadable is the fault of a plugins option that cannot be parsed.
	unreadable error
	// lines holds where the two options set each key, by source.
	lines  map[string]map[string]int
	result Resolution
}

// Resolve works out what each source wants. It reads secrets and relations,
// and changes nothing.
func (m *Manager) Resolve(ctx context.Context, in Input, cfg Config) Resolution {
	in.Enabled, in.Options = false, nil
	r := &resolver{Manager: m, in: in, cfg: cfg, choices: map[string]choice{}, lines: map[string]map[string]int{}}
	r.result = Resolution{
		Warnings:   slices.Clone(m.warnings),
		Problems:   slices.Clone(m.problems),
		Incomplete: len(m.unread) > 0,
		Unread:     slices.Clone(m.unread),
	}
	r.readChoices()
	in.Offered = r.offered()
	order, cycles := r.order()
	for _, e := range order {
		source := Source{Name: e.info.Name, Plugin: e.plugin, Input: in, Origin: e.origin}
		source.Input.Enabled, source.Input.Remembered = r.choices[source.Name].on, cfg.Remembered[source.Name]
		err := r.resolvePlugin(ctx, e, &source, cycles[source.Name])
		related, known := r.related(e)
		source.Related = related
		if source.fail(err); err != nil && known && !related {
			source.State, source.Reason = Unavailable, "has no relation on "+e.info.Endpoint
			if errors.Is(err, r.unreadable) {
				// The other plugins tell of it.
				source.Err, source.More = nil, nil
			}
		}
		r.result.Sources = append(r.result.Sources, source)
	}
	r.addOption(SettingsSource, r.readSettings)
	r.addOption(SecureSettingsSource, r.readSecureSettings)
	r.refuseConflicts()
	r.holdDependents()
	return r.result
}

// fail marks the source as failed, unless err is nil. It may join several.
func (s *Source) fail(err error) {
	for i, err := range setting.Errors(err) {
		status, ok := errors.AsType[juju.Status](err)
		if !ok {
			status = juju.Blocked("plugin %q: %v", s.Name, err)
			// Unless Juju has failed to answer, the same options give the same error.
			if !errors.As(err, new(*juju.ToolError)) {
				status = status.UntilEvent()
			}
		}
		if i == 0 {
			s.State, s.Diff, s.Err, s.More = Failed, Diff{}, status, nil
		} else {
			s.More = append(s.More, status)
		}
	}
}

// related reports whether a plugin has the relation that it works from, if that is known.
func (r *resolver) related(e *entry) (related, known bool) {
	if e.info.Endpoint == "" || r.in.Juju == nil {
		return false, false
	}
	all, err := r.in.Juju.Relations(e.info.Endpoint)
	return len(all) > 0, err == nil
}

// source returns a source that is already resolved, or nil.
func (r *resolver) source(name string) *Source {
	if at := slices.IndexFunc(r.result.Sources, func(s Source) bool { return s.Name == name }); at >= 0 {
		return &r.result.Sources[at]
	}
	return nil
}

func (r *resolver) resolvePlugin(ctx context.Context, e *entry, s *Source, cycle []string) error {
	c := r.choices[s.Name]
	s.Unsure = true
	if e.broken != nil && (c.on || r.unreadable != nil) {
		return e.broken
	}
	if _, err := parseVersion(r.in.Version); err != nil {
		return juju.Waiting("waiting to learn the version of OpenSearch")
	}
	if c.err != nil {
		return c.err
	}
	reason, fix := r.missing(e)
	// Whatever an unreadable text means, it leaves a plugin that it does not name on, with its defaults.
	// One that follows a relation goes on with those, since its provider may take back a key.
	unnamed := c.on && !e.namedIn(r.cfg.Plugins)
	if reason == "" && r.unreadable != nil && (!unnamed || e.info.Endpoint == "") {
		if unnamed {
			var err error
			s.Input.Options, err = readOptions(e.info, r.in.Version, c)
			s.Unsure = err != nil
		}
		return r.unreadable
	}
	if reason == "" && c.on {
		if cycle != nil {
			return fmt.Errorf("dependencies form a circle (%s): remove one of them", strings.Join(cycle, ", "))
		}
		reason, fix = r.missingDependency(e)
	}
	if reason != "" {
		if c.asked() {
			return juju.Blocked("line %d: plugin %q %s: %s, or remove it from the plugins option", c.line, s.Name, reason, fix).UntilEvent()
		}
		s.State, s.Reason, s.Input.Enabled, s.Unsure = Unavailable, reason, false, false
		return nil
	}
	var err error
	if s.State = Disabled; c.on {
		s.State = Enabled
		if s.Input.Options, err = readOptions(e.info, r.in.Version, c); err != nil {
			return err
		}
	}
	s.Unsure = false
	if s.Diff, err = safeDiff(ctx, e.plugin, s.Input); err != nil {
		return err
	}
	if s.Diff.Install != nil && r.in.Has(s.Diff.Install.name) {
		s.Diff.Install = nil
	}
	if err := errors.Join(r.keyFaults(s)...); err != nil {
		return err
	}
	return r.checkUnload(s)
}

// missing says why a plugin cannot run on this image, and the fix.
func (r *resolver) missing(e *entry) (reason, fix string) {
	needs := e.info.Needs
	switch {
	case !r.in.Within(e.info.Versions):
		return fmt.Sprintf("needs OpenSearch %s, not %s", e.info.Versions, r.in.Version), "use another image"
	case needs != "" && !r.in.Has(needs) && archiveFor(e.archives, r.in.Version) == nil && len(r.suppliers(e)) == 0:
		return fmt.Sprintf("needs %s, which the image lacks", needs),
			fmt.Sprintf("use an image that has it, or a manifest with its zip for %s", r.in.Version)
	}
	return "", ""
}

// safeDiff turns a plugin's panic into its own failure.
func safeDiff(ctx context.Context, p Plugin, in Input) (diff Diff, err error) {
	defer func() {
		recovered := recover()
		if recovered == nil {
			return
		}
		// Only the runtime's own panics are sure to hold no secret.
		what := fmt.Sprintf("a panic of type %T", recovered)
		if fault, ok := recovered.(runtime.Error); ok {
			what = fault.Error()
		}
		if in.Juju != nil {
			in.Juju.Logf(juju.Error, "Plugin %q crashed with %s:\n%s", p.Info().Name, what, debug.Stack())
		}
		err = fmt.Errorf("it crashed with %s: send the trace in juju debug-log to its author", what)
	}()
	in.Installed, in.Options = maps.Clone(in.Installed), maps.Clone(in.Options)
	return p.Diff(ctx, in)
}
