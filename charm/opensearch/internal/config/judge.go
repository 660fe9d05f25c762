package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/catalog"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// judge says what OpenSearch makes of a setting, and changes nothing. It asks the
// cluster if there is one. Both the verdict and the refusal are "" if it cannot know.
func (s *sources) judge(ctx context.Context, key string, value setting.Value) (api.Judgement, error) {
	var judged api.Judgement
	if client := s.Live.Cluster(ctx); client == nil {
		judged.Verdict = s.knownVerdict(key)
	} else {
		var err error
		if judged, err = client.Judge(ctx, key, &value); err != nil {
			return judged, fmt.Errorf("cannot ask about %s: %w", key, err)
		}
	}
	if judged.Verdict != "" || judged.Refusal != "" && !judged.Unknown {
		return judged, nil
	}
	if declared := s.declaredVerdict(key); declared != "" && (judged.Refusal == "" || s.pluginSets(key)) {
		// Its plugin comes with the change.
		return api.Judgement{Verdict: declared}, nil
	}
	if near := catalog.Nearest(s.Node.Image.Version, key); near != "" {
		judged.Refusal = fmt.Sprintf("did you mean %s? %s", near, cmp.Or(judged.Refusal, "no node could be asked, but the catalogue has no "+key))
	}
	return judged, nil
}

// knownVerdict is the last that the API has given of a key, or else the catalogue's.
func (s *sources) knownVerdict(key string) setting.Verdict {
	return cmp.Or(s.Peers.Shared.Accepted.Verdicts[key], catalog.Lookup(s.Node.Image.Version, key).Verdict)
}

// declaredVerdict is what a plugin says of a key, or "".
func (s *sources) declaredVerdict(key string) setting.Verdict {
	if declared, ok := s.manager.Declared(s.Node.Image.Version, key); !ok {
		return ""
	} else if declared.Kind.Live() {
		return setting.Dynamic
	}
	return setting.Static
}

func (s *sources) pluginSets(key string) bool {
	return slices.ContainsFunc(s.resolution.Sources, func(source plugins.Source) bool {
		return source.Plugin != nil && source.Diff.Settings[key] != nil
	})
}

// refusals has OpenSearch judge each key of a source that is not in force yet. An
// update names only the first that it refuses, and none is made for a source in
// which the charm has found mistakes of its own.
func (s *sources) refusals(ctx context.Context, source plugins.Source) (refused []juju.Status, _ error) {
	settings := sourceOf(source.Diff).Settings
	if source.Name == plugins.SettingsSource && source.State == plugins.Failed {
		entries, _ := setting.Read(s.Unit.Options.Settings)
		for _, entry := range entries {
			if entry.Value != nil && !reserved(entry.Key) && !slices.Contains(s.Peers.Shared.Judged.Dropped, entry.Key) {
				settings[entry.Key] = *entry.Value
			}
		}
	}
	good := s.Peers.Shared.Accepted.Good[source.Name].Settings
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if before, ok := good[key]; ok && before.Equal(settings[key]) {
			continue
		}
		judged, err := s.judge(ctx, key, settings[key])
		if err != nil {
			return refused, err
		}
		if judged.Refusal != "" {
			refused = append(refused, refusedStatus(judged.Refusal))
		}
	}
	return refused, nil
}

func refusedStatus(reason string) juju.Status {
	return juju.Blocked("OpenSearch refuses it; correct it: %s; its last good settings stay", reason).UntilEvent()
}

// reportRefusals shows every key of a source that OpenSearch refuses. The reason is
// that of the update which it refused, if there was one.
func (s *sources) reportRefusals(ctx context.Context, source plugins.Source, reason string) {
	refused, err := s.refusals(ctx, source)
	if len(refused) == 0 && reason != "" {
		// The keys are wrong only together, or nobody can be asked now.
		refused = append(refused, refusedStatus(reason))
	}
	for _, status := range refused {
		s.Report(source.Name, status)
	}
	if err != nil {
		s.Juju.Logf(juju.Info, "%v", err)
	}
}
