package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// valueAt finds a value in a JSON document. A string is returned bare, and
// anything else as JSON.
func valueAt(document, path string) (string, error) {
	var value json.RawMessage
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		return "", fmt.Errorf("the last output is not JSON: %w", err)
	}
	for key := range strings.SplitSeq(path, ".") {
		entries := entriesOf(value)
		keys := slices.Sorted(maps.Keys(entries))
		if key == "*" && len(keys) == 1 {
			key = keys[0]
		}
		var ok bool
		if value, ok = entries[key]; !ok {
			return "", fmt.Errorf("cannot follow %s: no single %q is among %q", path, key, keys)
		}
	}
	text := string(value)
	if strings.HasPrefix(text, `"`) {
		err := json.Unmarshal(value, &text)
		return text, err
	}
	return text, nil
}

// entriesOf gives an object's entries by key, or an array's by index.
func entriesOf(value json.RawMessage) map[string]json.RawMessage {
	entries := map[string]json.RawMessage{}
	var list []json.RawMessage
	if json.Unmarshal(value, &entries) != nil && json.Unmarshal(value, &list) == nil {
		for i, entry := range list {
			entries[strconv.Itoa(i)] = entry
		}
	}
	return entries
}
