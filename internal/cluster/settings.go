package cluster

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
)

// SettingsAPI is the part of the API that judges and applies settings.
type SettingsAPI interface {
	Settings(ctx context.Context) (api.Settings, error)
	Defaults(ctx context.Context) (setting.Map, error)
	UpdateSettings(ctx context.Context, update api.Update) error
}

// Wanted is what the cluster's settings should become.
type Wanted struct {
	Sources map[string]Source
	// Installing names the sources whose plugin some node has yet to load. The
	// API would not know their keys, so they go to the files alone for now.
	Installing map[string]bool
	// Booted holds the keys that some running node has in the file that it
	// started with.
	Booted map[string]bool
	// Default returns the default of a dynamic key, if a plugin declares it.
	Default func(key string) *setting.Value
}

// Applied is the outcome of ApplySettings.
type Applied struct {
	Accepted
	// Archived lists the settings that OpenSearch no longer knew, now cleared.
	Archived []string
}

// ApplySettings brings the cluster to what is wanted, in one update if the API takes
// it. The API is the judge of every key: one that it calls static is left to the
// files, and a source with a key that it refuses stays whole at its last good
// state, while the other sources go ahead.
func ApplySettings(ctx context.Context, client SettingsAPI, last Accepted, wanted Wanted) (Applied, error) {
	a := &applier{
		client: client, last: last, wanted: wanted, inFiles: last.Inputs().Settings,
		verdicts: setting.Verdicts{}, unpinnable: map[string]bool{}, unknown: map[string]bool{},
	}
	maps.Copy(a.verdicts, last.Verdicts)
	if err := a.read(ctx); err != nil {
		return Applied{}, err
	}

	all := slices.Sorted(maps.Keys(wanted.Sources))
	taken, refused := all, map[string]Refusal{}
	err := a.apply(ctx, all)
	if api.Refusal(err) != nil {
		// An answer need not name a key, so find the culprits by trying the
		// sources that change something one at a time.
		var changing []string
		taken = nil
		for _, name := range all {
			if a.inForce(name) {
				taken = append(taken, name)
			} else {
				changing = append(changing, name)
			}
		}
		together := err
		if err = a.apply(ctx, taken); err != nil {
			return Applied{}, err
		}
		for _, name := range changing {
			if err = together; len(changing) > 1 {
				err = a.apply(ctx, append(slices.Clone(taken), name))
			}
			if answer := api.Refusal(err); answer != nil {
				refused[name], err = Refusal{Digest: wanted.Sources[name].Digest(), Reason: api.Describe(answer)}, nil
			} else if err == nil {
				taken = append(taken, name)
			} else {
				break
			}
		}
	}
	if err != nil {
		return Applied{}, err
	}
	slices.Sort(a.archived)
	return Applied{Accepted: a.accepted(taken, refused), Archived: slices.Compact(a.archived)}, nil
}

type applier struct {
	client SettingsAPI
	last   Accepted
	wanted Wanted
	// inFiles holds the settings that the units were last told to write.
	inFiles setting.Map

	current  api.Settings
	owned    ownership
	defaults setting.Map
	// archived gathers the archived keys of every reading.
	archived []string

	verdicts setting.Verdicts
	// unpinnable holds the dropped keys whose default the API would not take.
	unpinnable map[string]bool
	// unknown holds the dropped keys that the manager does not know, because
	// their plugin has gone. It takes no update that names one.
	unknown map[string]bool
	covered []string
}

func (a *applier) read(ctx context.Context) error {
	var err error
	if a.current, err = a.client.Settings(ctx); err != nil {
		return err
	}
	a.archived = append(a.archived, archivedKeys(a.current)...)
	a.owned, err = readRecord[ownership](a.current, ownershipKey)
	return err
}

// split returns the values that the API should hold if it takes the named
// sources, and the keys that it should leave as they are.
func (a *applier) split(taken []string) (wanted setting.Map, held map[string]bool) {
	wanted, held = setting.Map{}, map[string]bool{}
	for name, source := range a.wanted.Sources {
		if !slices.Contains(taken, name) {
			for key := range a.last.Good[name].Settings {
				held[key] = true
			}
			continue
		}
		for key, value := range source.Settings {
			if a.verdicts[key] == setting.Static || a.wanted.Installing[name] && !a.verdicts.Live(key) {
				held[key] = true
			} else {
				wanted[key] = value
			}
		}
	}
	return wanted, held
}

func (a *applier) inForce(name string) bool {
	wanted, _ := a.split([]string{name})
	for key, value := range wanted {
		if !a.holds(key, value) {
			return false
		}
	}
	return a.wanted.Sources[name].Digest() == a.last.Good[name].Digest()
}

// apply makes the one update that the named sources need. A refused update
// changes nothing, so it learns from each refusal that it can, and tries again.
func (a *applier) apply(ctx context.Context, taken []string) error {
	for {
		wanted, held := a.split(taken)
		if err := a.learnDefaults(ctx, wanted); err != nil {
			return err
		}
		update, covered := a.update(wanted, held)
		if !update.Empty() {
			err := a.client.UpdateSettings(ctx, update)
			if answer := api.Refusal(err); answer != nil && a.learn(answer.Reason, wanted, update) {
				continue
			}
			if err != nil {
				return err
			}
			known := len(a.archived)
			if err := a.read(ctx); err != nil {
				return err
			}
			if slices.ContainsFunc(a.archived[known:], func(key string) bool { return !slices.Contains(a.archived[:known], key) }) {
				// This very update had the manager archive what it does not know.
				continue
			}
		}
		for key := range wanted {
			a.verdicts[key] = setting.Hidden
			if _, shown := a.current.Persistent[key]; shown {
				a.verdicts[key] = setting.Dynamic
			}
		}
		a.covered = covered
		return nil
	}
}

// learn reports whether the reason for a refusal leads to a different update.
func (a *applier) learn(reason string, wanted setting.Map, update api.Update) bool {
	static := regexp.MustCompile(`setting \[([^\]]+)\], not (?:dynamically )?updateable`).FindStringSubmatch(reason)
	if static != nil && a.verdicts[static[1]] != setting.Static {
		a.verdicts[static[1]] = setting.Static
		return true
	}
	for name := range a.wanted.Installing {
		for key := range a.wanted.Sources[name].Settings {
			// The verdict is from when the plugin was last loaded.
			if a.verdicts.Live(key) && strings.Contains(reason, "["+key+"], not recognized") {
				delete(a.verdicts, key)
				return true
			}
		}
	}
	for key := range update.Persistent {
		_, isWanted := wanted[key]
		switch {
		case isWanted:
		case !a.unknown[key] && strings.Contains(reason, "["+key+"], not recognized"):
			a.unknown[key] = true
			return true
		case !a.unpinnable[key] && strings.Contains(reason, "["+key+"]"):
			a.unpinnable[key] = true
			return true
		}
	}
	return false
}

// learnDefaults reads the defaults before a key is first set, because that is
// the only time when a node shows its default.
func (a *applier) learnDefaults(ctx context.Context, wanted setting.Map) error {
	for key := range wanted {
		if _, ours := a.owned.Keys[key]; ours || a.defaults != nil || !a.showsDefault(key) {
			continue
		}
		var err error
		if a.defaults, err = a.client.Defaults(ctx); err != nil {
			return err
		}
	}
	return nil
}

// showsDefault reports whether no node can have booted with a value for the key.
func (a *applier) showsDefault(key string) bool {
	_, inFiles := a.inFiles[key]
	return !inFiles && !a.wanted.Booted[key]
}

func (a *applier) accepted(taken []string, refused map[string]Refusal) Accepted {
	next := Accepted{Good: map[string]Source{}, Refused: refused, Verdicts: a.verdicts, Covered: a.covered}
	for name := range refused {
		kept := a.last.Good[name]
		kept.Settings = maps.Clone(kept.Settings)
		for _, other := range taken {
			for key := range a.wanted.Sources[other].Settings {
				delete(kept.Settings, key)
			}
		}
		next.Good[name] = kept
	}
	for _, name := range taken {
		next.Good[name] = a.wanted.Sources[name]
	}
	maps.DeleteFunc(next.Good, func(_ string, source Source) bool { return source.empty() })
	maps.DeleteFunc(next.Verdicts, func(key string, _ setting.Verdict) bool { return !a.inUse(key, next) })
	return next
}

// inUse reports whether the verdict on a key can still matter.
func (a *applier) inUse(key string, next Accepted) bool {
	_, ours := a.owned.Keys[key]
	used := ours || a.wanted.Booted[key]
	for name, source := range a.wanted.Sources {
		_, wanted := source.Settings[key]
		_, kept := next.Good[name].Settings[key]
		used = used || wanted || kept
	}
	return used
}
