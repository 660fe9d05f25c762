package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (c *call) configGet() (any, error) {
	all := c.flags.BoolP("all", "a", false, "")
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	if *all && c.arg(0) != "" {
		return nil, usagef("cannot use argument --all together with key %q", c.arg(0))
	}
	if c.config == nil {
		c.config = c.u.pod.template.settings()
	}
	settings := copyOf(c.config)
	maps.DeleteFunc(settings, func(_ string, value any) bool { return value == nil && !*all })
	return lookup(settings, c.arg(0)), nil
}

func (c *call) isLeaderTool() (any, error) {
	if err := c.parseQuery(0); err != nil {
		return nil, err
	}
	return c.isLeader(), nil
}

func (c *call) leaderGet() (any, error) {
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	return lookup(c.u.app.leaderSettings.data, c.arg(0)), nil
}

func (c *call) leaderSet() (any, error) {
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	changes, err := c.keyValues("")
	if err != nil {
		return nil, err
	}
	if !c.isLeader() || !c.u.isLeader() {
		return nil, fmt.Errorf("cannot write leadership settings: %w", errNotLeader)
	}
	settings := &c.u.app.leaderSettings
	if data := merged(settings.data, changes); !maps.Equal(data, settings.data) {
		*settings = bag{data: data, version: settings.version + 1}
		c.u.leaderSettingsSeen = settings.version
		c.m.writes++
	}
	return nil, nil
}

func (c *call) jujuLog() (any, error) {
	level := c.flags.StringP("log-level", "l", "INFO", "")
	debug := c.flags.Bool("debug", false, "")
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	if len(c.args) == 0 {
		return nil, usagef("no message specified")
	}
	name := strings.ToUpper(*level)
	switch {
	case *debug:
		name = "DEBUG"
	case name == "WARN":
		name = "WARNING"
	case !slices.Contains(LogLevels(), name):
		name = "INFO"
	}
	message := strings.Join(c.args, " ")
	if e := c.event; e.isRelation() {
		message = fmt.Sprintf("%s:%d: %s", e.Endpoint, e.Relation, message)
	}
	c.m.logf(c.u, name, "unit."+c.u.name+".juju-log", "%s", message)
	return nil, nil
}

func (c *call) jujuReboot() (any, error) {
	c.flags.Bool("now", false, "")
	if err := c.parse(0); err != nil {
		return nil, err
	}
	return nil, errors.New("juju-reboot is not supported on Kubernetes")
}

func (c *call) credentialGet() (any, error) {
	if err := c.parseQuery(0); err != nil {
		return nil, err
	}
	if !c.u.app.trusted {
		return nil, fmt.Errorf("cannot access cloud credentials: %w", errPermission)
	}
	return map[string]string{"type": "kubernetes", "name": "local", "region": "localhost"}, nil
}

func (c *call) resourceGet() (any, error) {
	if err := c.parse(1); err != nil {
		return nil, err
	}
	name := c.arg(0)
	if name == "" {
		return nil, usagef("missing required resource name")
	}
	value, ok := c.u.app.template.resources[name]
	switch {
	case !ok:
		return nil, fmt.Errorf("could not download resource: resource#%s/%s not found", c.u.app.name, name)
	case c.m.opts.FetchResource == nil:
		return value, nil
	}
	return c.m.opts.FetchResource(c.pod, name, value)
}
