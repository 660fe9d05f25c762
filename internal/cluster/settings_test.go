package cluster

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
)

// settingsOf reads words of the form key=value.
func settingsOf(words string) setting.Map {
	values := setting.Map{}
	for word := range strings.FieldsSeq(words) {
		key, value, _ := strings.Cut(word, "=")
		values[key] = setting.Text(value)
	}
	return values
}

// wordsOf is the reverse of settingsOf, less the charm's own records.
func wordsOf(values setting.Map) string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !strings.HasPrefix(key, RecordPrefix) {
			words = append(words, key+"="+values[key].String())
		}
	}
	return strings.Join(words, " ")
}

// settingsAPI judges a key by how it starts: "static", "unknown" and "hidden" are
// what they say, and any other is dynamic. It refuses the value "bad".
type settingsAPI struct {
	settings api.Settings
	// updates counts those that it took.
	updates int
	outage  error
}

func clusterWith(persistent string) *settingsAPI {
	return &settingsAPI{settings: api.Settings{Persistent: settingsOf(persistent), Transient: setting.Map{}}}
}

func (s *settingsAPI) shown() string { return wordsOf(s.settings.Persistent) }

func (s *settingsAPI) set(words string) { maps.Copy(s.settings.Persistent, settingsOf(words)) }

func (s *settingsAPI) take(update api.Update) {
	merge := func(values setting.Map, change api.Change) {
		for key, value := range change {
			if prefix, wild := strings.CutSuffix(key, "*"); wild {
				maps.DeleteFunc(values, func(key string, _ setting.Value) bool { return strings.HasPrefix(key, prefix) })
			} else if value == nil {
				delete(values, key)
			} else {
				values[key] = *value
			}
		}
	}
	merge(s.settings.Persistent, update.Persistent)
	merge(s.settings.Transient, update.Transient)
	s.updates++
}

func (s *settingsAPI) Settings(context.Context) (api.Settings, error) {
	shown := maps.Clone(s.settings.Persistent)
	maps.DeleteFunc(shown, func(key string, _ setting.Value) bool { return strings.HasPrefix(key, "hidden") })
	return api.Settings{Persistent: shown, Transient: maps.Clone(s.settings.Transient)}, nil
}

func (*settingsAPI) Defaults(context.Context) (setting.Map, error) {
	return settingsOf("a=default"), nil
}

func (s *settingsAPI) UpdateSettings(_ context.Context, update api.Update) error {
	if s.outage != nil {
		return s.outage
	}
	for _, key := range slices.Sorted(maps.Keys(update.Persistent)) {
		var reason string
		switch value := update.Persistent[key]; {
		case strings.HasPrefix(key, "static"):
			reason = "persistent setting [%s], not dynamically updateable"
		case strings.HasPrefix(key, "unknown"):
			reason = "persistent setting [%s], not recognized"
		case value != nil && value.String() == "bad":
			reason = "Failed to parse value [bad] for setting [%s]"
		default:
			continue
		}
		return &api.Error{Status: http.StatusBadRequest, Reason: fmt.Sprintf(reason, key)}
	}
	s.take(update)
	return nil
}

// sources maps the name of a source to its words.
type sources map[string]string

func (s sources) wish() Wanted {
	wish := Wanted{Sources: map[string]Source{}, Booted: map[string]bool{}, Default: func(string) *setting.Value { return nil }}
	for name, words := range s {
		wish.Sources[name] = Source{Settings: settingsOf(words)}
	}
	return wish
}

func TestSettingsRules(t *testing.T) {
	for claim, c := range map[string]struct {
		// The charm applies before, somebody sets others and transient, and the charm applies now.
		before, now        sources
		others, transient  string
		booted, installing string

		persistent, files string
		refused           map[string]string
		covered, archived []string
	}{
		"a dynamic key goes to the API and to the files": {now: sources{"p": "a=1"}, persistent: "a=1", files: "a=1"},
		"a static key goes to the files alone":           {now: sources{"p": "a=1 static=2"}, persistent: "a=1", files: "a=1 static=2"},
		"a changed value replaces the old":               {before: sources{"p": "a=1"}, now: sources{"p": "a=2"}, persistent: "a=2", files: "a=2"},
		"a dropped key is deleted":                       {before: sources{"p": "a=1 b=2"}, now: sources{"p": "b=2"}, persistent: "b=2", files: "b=2"},
		"a key that moves to another source stays":       {before: sources{"p": "a=1"}, now: sources{"q": "a=1"}, persistent: "a=1", files: "a=1"},
		"a key that the charm never set stays":           {before: sources{"p": "a=1"}, others: "b=2", persistent: "b=2"},
		"a wanted key that somebody changed is set again": {
			before: sources{"p": "a=1"}, others: "a=9", now: sources{"p": "a=1"}, persistent: "a=1", files: "a=1",
		},
		"a dropped key that somebody changed is theirs": {before: sources{"p": "a=1"}, others: "a=9", persistent: "a=9"},
		"a transient value cannot hide a wanted one":    {transient: "a=9", now: sources{"p": "a=1"}, persistent: "a=1", files: "a=1"},

		"a key that the API hides is set once": {now: sources{"p": "hidden=1"}, persistent: "hidden=1", files: "hidden=1"},
		"a key that the API hides is changed":  {before: sources{"p": "hidden=1"}, now: sources{"p": "hidden=2"}, persistent: "hidden=2", files: "hidden=2"},
		"a key that the API hides is deleted":  {before: sources{"p": "hidden=1"}},

		"a dropped key that a node booted with is held at its default": {
			before: sources{"p": "a=1"}, booted: "a", persistent: "a=default", covered: []string{"a"},
		},
		"with no known default it is deleted, and needs a restart": {before: sources{"p": "b=1"}, booted: "b"},
		"somebody else's value covers the one that a node booted with": {
			before: sources{"p": "b=1"}, booted: "b", others: "b=9", persistent: "b=9", covered: []string{"b"},
		},

		"a refused source reaches neither the API nor the files": {
			now: sources{"p": "a=1 unknown=2"}, refused: map[string]string{"p": "setting [unknown], not recognized"},
		},
		"a refused source stays whole at its last good state": {
			before: sources{"p": "a=1 b=1 static=1"}, now: sources{"p": "a=2 c=bad static=2"},
			persistent: "a=1 b=1", files: "a=1 b=1 static=1", refused: map[string]string{"p": "Failed to parse value [bad] for setting [c]"},
		},
		"a refused source holds up no other": {
			now:        sources{"p": "a=1", "q": "b=bad", "r": "c=3"},
			persistent: "a=1 c=3", files: "a=1 c=3", refused: map[string]string{"q": "Failed to parse value [bad] for setting [b]"},
		},
		"each refused source has its own reason": {
			now:     sources{"p": "a=bad", "q": "unknown=1"},
			refused: map[string]string{"p": "Failed to parse value [bad] for setting [a]", "q": "setting [unknown], not recognized"},
		},
		"a refused source yields an old key to one that wants it now": {
			before: sources{"q": "a=1"}, now: sources{"p": "a=2", "q": "unknown=1"},
			persistent: "a=2", files: "a=2", refused: map[string]string{"q": "setting [unknown], not recognized"},
		},

		"the keys of a plugin that is being installed wait in the files": {now: sources{"p": "unknown=1"}, installing: "p", files: "unknown=1"},
		"archived keys are cleared, and reported":                        {others: "archived.old=1 b=2", persistent: "b=2", archived: []string{"old"}},
	} {
		t.Run(claim, func(t *testing.T) {
			cluster := clusterWith("")
			before, err := ApplySettings(t.Context(), cluster, Accepted{}, c.before.wish())
			require.NoError(t, err)
			cluster.set(c.others)
			cluster.settings.Transient = settingsOf(c.transient)
			wish := c.now.wish()
			wish.Installing = map[string]bool{c.installing: true}
			for key := range strings.FieldsSeq(c.booted) {
				wish.Booted[key] = true
			}

			applied, err := ApplySettings(t.Context(), cluster, before.Accepted, wish)
			require.NoError(t, err)
			assert.Equal(t, c.persistent, cluster.shown())
			assert.Empty(t, cluster.settings.Transient)
			assert.Equal(t, c.files, wordsOf(applied.Inputs().Settings))
			assert.Equal(t, c.covered, applied.Covered)
			assert.Equal(t, c.archived, applied.Archived)
			assert.Len(t, applied.Refused, len(c.refused))
			for name, reason := range c.refused {
				assert.Equal(t, reason, applied.Refused[name].Reason)
			}

			updates := cluster.updates
			again, err := ApplySettings(t.Context(), cluster, applied.Accepted, wish)
			require.NoError(t, err)
			assert.Equal(t, applied.Accepted, again.Accepted)
			assert.Equal(t, updates, cluster.updates, "the same wish changes nothing")
		})
	}
}

func TestAllSourcesGoInOneUpdate(t *testing.T) {
	cluster := clusterWith("")
	_, err := ApplySettings(t.Context(), cluster, Accepted{}, sources{"p": "a=1 static=1", "q": "b=2"}.wish())
	require.NoError(t, err)
	assert.Equal(t, 1, cluster.updates)
}

func TestAnOutageRefusesNoSource(t *testing.T) {
	for claim, outage := range map[string]error{
		"the node does not answer": api.ErrUnreachable,
		"it has no manager":        &api.Error{Status: http.StatusServiceUnavailable},
		"the cluster is read-only": &api.Error{Status: http.StatusForbidden},
	} {
		t.Run(claim, func(t *testing.T) {
			cluster := clusterWith("")
			cluster.outage = outage
			_, err := ApplySettings(t.Context(), cluster, Accepted{}, sources{"p": "a=1"}.wish())
			assert.ErrorIs(t, err, outage)
		})
	}
}

// The cluster last took a=1 from p, and refused a=bad.
func TestSettingsWhileTheClusterIsDown(t *testing.T) {
	for claim, c := range map[string]struct {
		wishes           []sources
		files            string
		pending, refused bool
	}{
		"a change reaches the files unjudged":         {wishes: []sources{{"p": "a=2"}}, files: "a=2", pending: true},
		"changes collapse into the last":              {wishes: []sources{{"p": "a=2 b=2"}, {"p": "a=3"}}, files: "a=3", pending: true},
		"a change that is taken back leaves no trace": {wishes: []sources{{"p": "a=2"}, {"p": "a=1"}}, files: "a=1"},
		"a dropped source leaves the files":           {wishes: []sources{{}}, pending: true},
		"what the API has refused stays out":          {wishes: []sources{{"p": "a=bad"}}, files: "a=1", refused: true},
		"a new source wins a key from a refused one":  {wishes: []sources{{"p": "a=bad", "o": "a=4"}}, files: "a=4", pending: true, refused: true},
	} {
		t.Run(claim, func(t *testing.T) {
			accepted := Accepted{
				Good:    sources{"p": "a=1"}.wish().Sources,
				Refused: map[string]Refusal{"p": {Digest: Source{Settings: settingsOf("a=bad")}.Digest()}},
			}
			for _, wanted := range c.wishes {
				accepted = accepted.Unjudged(wanted.wish().Sources)
			}
			assert.Equal(t, c.files, wordsOf(accepted.Inputs().Settings))
			assert.Equal(t, c.pending, len(accepted.Pending) > 0)
			assert.Equal(t, c.refused, len(accepted.Refused) > 0)
		})
	}
}
