package model

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

var errNoAction = errors.New("not running an action")

func (c *call) actionGet() (any, error) {
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	if c.task == nil {
		return nil, errNoAction
	}
	var value any = c.task.Params
	for key := range strings.SplitSeq(c.arg(0), ".") {
		branch, _ := value.(map[string]any)
		value = lookup(branch, key)
	}
	return value, nil
}

func (c *call) actionSet() (any, error) {
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	for _, arg := range c.args {
		key, _, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, usagef("argument %q must be of the form key...=value", arg)
		}
		for part := range strings.SplitSeq(key, ".") {
			if !validLabelName.MatchString(part) {
				return nil, usagef("key %q must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods", part)
			}
			if slices.Contains([]string{"stdout", "stderr", "stdout-encoding", "stderr-encoding"}, part) {
				return nil, usagef("cannot set reserved action key %q", part)
			}
		}
	}
	if c.task == nil {
		return nil, errNoAction
	}
	for _, arg := range c.args {
		key, value, _ := strings.Cut(arg, "=")
		SetNested(c.task.Results, strings.Split(key, "."), value)
	}
	return nil, nil
}

func (c *call) actionLog() (any, error) {
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	if len(c.args) == 0 {
		return nil, usagef("no message specified")
	}
	if c.task == nil {
		return nil, errNoAction
	}
	c.task.Log = append(c.task.Log, LogEntry{Time: c.m.now(), Unit: c.u.name, Message: strings.Join(c.args, " ")})
	return nil, nil
}

func (c *call) actionFail() (any, error) {
	if err := c.parse(1); err != nil {
		return nil, err
	}
	if c.task == nil {
		return nil, errNoAction
	}
	c.task.Message = cmp.Or(c.arg(0), "action failed without reason given, check action for errors")
	return nil, nil
}
