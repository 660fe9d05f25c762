package juju

import (
	"fmt"
	"maps"
	"slices"
)

// ActionParams decodes the action's parameters, as encoding/json would.
func (c *Client) ActionParams(into any) error {
	return c.decode(into, "action-get")
}

// SetResults adds to the action's results. Dots in a key nest.
func (c *Client) SetResults(results map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(results)) {
		if _, err := c.run(nil, "action-set", key+"="+results[key]); err != nil {
			return err
		}
	}
	return nil
}

// Progressf shows a line to whoever waits for the action. A line that cannot
// be written is dropped.
func (c *Client) Progressf(format string, args ...any) {
	_, _ = c.run(nil, "action-log", "--", clip(fmt.Sprintf(format, args...), maxArgument))
}

// FailAction marks the action as failed. Its writes are still committed.
func (c *Client) FailAction(message string) error {
	_, err := c.run(nil, "action-fail", "--", clip(message, maxArgument))
	return err
}
