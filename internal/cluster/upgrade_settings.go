package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
)

const versionKey = RecordPrefix + "version"

// Judged says which version of OpenSearch the accepted settings are for.
type Judged struct {
	Version string `json:"version,omitempty"`
	// Dropped lists the keys that an earlier version accepted and this one does
	// not know, for as long as the operator's options still have them.
	Dropped []string `json:"dropped,omitempty"`
}

// ClearArchived removes the settings that a manager has found it does not know,
// and names them. While there is one, OpenSearch refuses every other update.
func ClearArchived(ctx context.Context, client SettingsAPI) ([]string, error) {
	settings, err := client.Settings(ctx)
	keys := archivedKeys(settings)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	all := api.Change{archivedPrefix + "*": nil}
	if err := client.UpdateSettings(ctx, api.Update{Persistent: all, Transient: all}); err != nil {
		return nil, err
	}
	return keys, nil
}

// Rejudge asks a cluster that has just got a new version about every accepted
// key. It returns the accepted settings with the new verdicts and without the
// keys that are gone, and names those. No setting may be archived when it starts,
// and some may be when it ends.
func Rejudge(ctx context.Context, client SettingsAPI, last Accepted, version string) (Accepted, []string, error) {
	next := last
	next.Verdicts, next.Good, next.Pending = setting.Verdicts{}, map[string]Source{}, map[string]Source{}
	var dropped []string
	for _, key := range slices.Sorted(maps.Keys(last.Verdicts)) {
		// Deleting a transient value gets a verdict without putting anything in
		// force. Only a key that is wanted has none to lose.
		if !last.has(key) {
			continue
		}
		err := client.UpdateSettings(ctx, api.Update{Transient: api.Change{key: nil}})
		switch answer := api.Refusal(err); {
		case answer != nil && strings.Contains(answer.Reason, "["+key+"], not recognized"):
			dropped = append(dropped, key)
		case answer != nil && strings.Contains(answer.Reason, "updateable"):
			next.Verdicts[key] = setting.Static
		case answer == nil && err != nil:
			return last, nil, err
		case last.Verdicts.Live(key):
			next.Verdicts[key] = last.Verdicts[key]
		}
	}
	for name, source := range last.Good {
		next.Good[name] = source.without(dropped)
	}
	for name, source := range last.Pending {
		next.Pending[name] = source.without(dropped)
	}
	// A key that the manager does not know can be deleted only once it is
	// archived, and that takes an update which changes something.
	record := api.Change{}
	record.Set(versionKey, setting.Text(version))
	return next, dropped, client.UpdateSettings(ctx, api.Update{Persistent: record})
}

func (a Accepted) has(key string) bool {
	return slices.ContainsFunc(a.Names(), func(name string) bool {
		_, good := a.Good[name].Settings[key]
		return good
	})
}

func (s Source) without(keys []string) Source {
	s.Settings = maps.Clone(s.Settings)
	for _, key := range keys {
		delete(s.Settings, key)
	}
	return s
}
