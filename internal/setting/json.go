package setting

import (
	"encoding/json"
	"strings"
)

// Plain returns the node as encoding/json would decode it, with numbers as json.Number.
// A bare value that JSON would not read as it stands, such as 010, 1_000 or a date,
// stays the text that was typed. Replace, if not nil, may stand in for any part.
func (n *Node) Plain(replace func(*Node) (value any, replaced bool)) any {
	if replace != nil {
		if value, replaced := replace(n); replaced {
			return value
		}
	}
	switch {
	case n.Kind == Null:
		return nil
	case n.Kind == Mapping:
		fields := make(map[string]any, len(n.Fields))
		for _, field := range n.Fields {
			if value := field.Value.Plain(replace); value != (Omitted{}) {
				fields[field.Key] = value
			}
		}
		return fields
	case n.Kind == Sequence:
		items := make([]any, 0, len(n.Items))
		for _, item := range n.Items {
			if value := item.Plain(replace); value != (Omitted{}) {
				items = append(items, value)
			}
		}
		return items
	case n.tag == "!!bool":
		return strings.EqualFold(n.Text, "true")
	case (n.tag == "!!int" || n.tag == "!!float") && json.Unmarshal([]byte(n.Text), new(float64)) == nil && n.Text != "null":
		return json.Number(strings.TrimSpace(n.Text))
	}
	return n.Text
}

// Omitted is the replacement that takes a value out of its map or list.
type Omitted struct{}
