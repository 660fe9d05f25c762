package model

import (
	"fmt"
	"strconv"
	"strings"
)

func (c *call) storageList() (any, error) {
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	ids := []string{}
	for _, v := range c.u.storage {
		// A leaving unit's attachment goes with its storage-detaching hook.
		if (c.arg(0) == "" || c.arg(0) == v.Name) && (v.attached || c.u.life == alive) {
			ids = append(ids, v.ID)
		}
	}
	return ids, nil
}

func (c *call) storageGet() (any, error) {
	id := c.flags.StringP("storage", "s", c.event.Storage, "")
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	if *id == "" {
		return nil, usagef("no storage instance specified")
	}
	v := c.u.volume(*id)
	if v == nil {
		return nil, usagef("invalid value %q for option -s: storage not found", *id)
	}
	value := lookup(map[string]string{"kind": "filesystem", "location": v.Location}, c.arg(0))
	if value == nil {
		return nil, fmt.Errorf("invalid storage attribute %q", c.arg(0))
	}
	return value, nil
}

func (c *call) storageAdd() (any, error) {
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	if len(c.args) == 0 {
		return nil, usagef("storage add requires a storage directive")
	}
	for _, arg := range c.args {
		if _, count, ok := strings.Cut(arg, "="); ok {
			if n, err := strconv.Atoi(count); err != nil || n < 1 {
				return nil, usagef("only count can be specified for %q", arg)
			}
		}
	}
	c.addsStorage = true
	return nil, nil
}
