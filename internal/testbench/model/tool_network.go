package model

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// port is like "80/tcp", opened for one endpoint or for all ("").
type port struct{ name, endpoint string }

var validPort = regexp.MustCompile(`^(\d+)(?:-(\d+))?(?:/(tcp|udp))?$`)

func (c *call) openPort() (any, error) { return nil, c.changePort(true) }

func (c *call) closePort() (any, error) { return nil, c.changePort(false) }

func (c *call) changePort(open bool) error {
	endpoints := c.flags.String("endpoints", "", "")
	if err := c.parse(1); err != nil {
		return err
	}
	name, err := parsePort(c.arg(0))
	if err != nil {
		return err
	}
	ports := copyOf(c.currentPorts())
	for endpoint := range strings.SplitSeq(*endpoints, ",") {
		if endpoint != "" && !c.pod.Charm.hasEndpoint(endpoint) {
			return fmt.Errorf("endpoint %q not found", endpoint)
		}
		if open {
			ports[port{name, endpoint}] = true
			continue
		}
		for p := range ports {
			if p.name == name && (endpoint == "" || endpoint == p.endpoint) {
				delete(ports, p)
			}
		}
	}
	c.ports = ports
	return nil
}

func parsePort(text string) (string, error) {
	text = strings.ToLower(text)
	if text == "icmp" {
		return "", errors.New(`protocol "icmp" not supported on Kubernetes`)
	}
	match := validPort.FindStringSubmatch(text)
	if match == nil {
		return "", usagef(`expected <port>[/<protocol>] or <from>-<to>[/<protocol>] or icmp; got %q`, text)
	}
	number, err := strconv.Atoi(match[1])
	if err != nil || number < 1 || number > 65535 {
		return "", usagef("port must be in the range [1, 65535]; got %q", match[1])
	}
	if match[2] != "" && match[2] != match[1] {
		return "", errors.New("port ranges are not supported for k8s applications, please specify a single port")
	}
	return fmt.Sprintf("%d/%s", number, cmp.Or(match[3], "tcp")), nil
}

func (c *call) currentPorts() map[port]bool {
	if c.ports != nil {
		return c.ports
	}
	return c.u.ports
}

func (c *call) openedPorts() (any, error) {
	endpoints := c.flags.Bool("endpoints", false, "")
	if err := c.parseQuery(0); err != nil {
		return nil, err
	}
	return portList(c.currentPorts(), *endpoints), nil
}

func portList(ports map[port]bool, withEndpoints bool) []string {
	endpoints := map[string]map[string]bool{}
	for p := range ports {
		endpoints[p.name] = copyOf(endpoints[p.name])
		endpoints[p.name][cmp.Or(p.endpoint, "*")] = true
	}
	list := sortedKeys(endpoints)
	if withEndpoints {
		for i, name := range list {
			list[i] = fmt.Sprintf("%s (%s)", name, strings.Join(sortedKeys(endpoints[name]), ", "))
		}
	}
	return list
}

type bindAddress struct {
	MAC       string              `json:"mac-address"`
	Interface string              `json:"interface-name"`
	Addresses []map[string]string `json:"addresses"`
}

type networkInfo struct {
	Bind    []bindAddress `json:"bind-addresses"`
	Egress  []string      `json:"egress-subnets"`
	Ingress []string      `json:"ingress-addresses"`
}

func (c *call) networkGet() (any, error) {
	ref := c.relationFlag()
	bind := c.flags.Bool("bind-address", false, "")
	ingress := c.flags.Bool("ingress-address", false, "")
	egress := c.flags.Bool("egress-subnets", false, "")
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	if c.flags.Changed("relation") {
		if _, err := c.relation(*ref); err != nil {
			return nil, err
		}
	}
	name := c.arg(0)
	if name == "" {
		return nil, usagef("no arguments specified")
	}
	if _, extra := c.pod.Charm.Bindings[name]; !extra && name != "juju-info" && !c.pod.Charm.hasEndpoint(name) {
		return nil, fmt.Errorf("no network config found for binding %q", name)
	}
	info := networkInfo{
		Bind:    []bindAddress{{Addresses: []map[string]string{{"hostname": "", "value": c.pod.Address, "cidr": ""}}}},
		Egress:  []string{c.u.app.address + "/32"},
		Ingress: []string{c.u.app.address},
	}
	chosen := map[string]any{}
	if *bind {
		chosen["bind-address"] = c.pod.Address
	}
	if *ingress {
		chosen["ingress-address"] = info.Ingress[0]
	}
	if *egress {
		chosen["egress-subnets"] = info.Egress
	}
	switch len(chosen) {
	case 0:
		return info, nil
	case 1:
		return chosen[sortedKeys(chosen)[0]], nil
	}
	return chosen, nil
}

func (c *call) unitGet() (any, error) {
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	switch c.arg(0) {
	case "private-address":
		return c.pod.Address, nil
	case "public-address":
		return c.u.app.address, nil
	}
	return nil, usagef("unknown setting %q", c.arg(0))
}
