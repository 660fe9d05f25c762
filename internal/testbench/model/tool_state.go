package model

import (
	"fmt"
	"maps"
)

func (c *call) currentState() map[string]string {
	if c.state != nil {
		return c.state
	}
	return c.u.state
}

func (c *call) stateGet() (any, error) {
	strict := c.flags.Bool("strict", false, "")
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	value := lookup(c.currentState(), c.arg(0))
	switch {
	case value != nil:
		return value, nil
	case *strict:
		return nil, fmt.Errorf("%q not found", c.arg(0))
	}
	return "", nil
}

func (c *call) stateSet() (any, error) {
	file := c.flags.String("file", "", "")
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	values, err := c.keyValues(*file)
	if err != nil {
		return nil, err
	}
	for key, value := range inOrder(values) {
		if len(key) > maxStateKey {
			return nil, fmt.Errorf("max allowed key length (%d) exceeded", maxStateKey)
		}
		if len(value) > maxStateValue {
			return nil, fmt.Errorf("max allowed value length (%d) exceeded", maxStateValue)
		}
	}
	c.state = copyOf(c.currentState())
	maps.Copy(c.state, values)
	return nil, nil
}

func (c *call) stateDelete() (any, error) {
	if err := c.parse(1); err != nil {
		return nil, err
	}
	c.state = copyOf(c.currentState())
	delete(c.state, c.arg(0))
	return nil, nil
}
