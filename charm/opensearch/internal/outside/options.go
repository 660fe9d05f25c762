package outside

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

// The types of Service, as Kubernetes spells them.
const (
	nodePort     = "NodePort"
	loadBalancer = "LoadBalancer"
)

// The limits of the options, whose values lie in the peer data.
const (
	maxHosts           = 100
	maxAnnotationBytes = 32 << 10
)

// acceptOptions reports each option that is wrong, and the leader publishes the others.
func (p *Part) acceptOptions(context.Context) error {
	good := func(option string, err error) bool {
		for _, fault := range setting.Errors(err) {
			p.Report("config", juju.Blocked("%s: %v", option, fault).UntilEvent())
		}
		return err == nil
	}
	options, accepted := p.Unit.Options, p.Peers.Shared.Outside
	kind, err := parseType(options.ExposeExternal)
	if !good("expose_external", err) {
		kind = accepted.Type
	}
	annotations, err := parseAnnotations(options.LoadBalancerAnnotations)
	if good("loadbalancer_extra_annotations", err) {
		accepted.Type, accepted.Annotations = kind, annotations
	} else if kind != loadBalancer {
		// No load balancer is made without them: they may be what keeps it off the internet.
		accepted.Type = kind
	}
	if hosts, err := parseHosts(options.ExtraSANs); good("certificate_extra_sans", err) {
		accepted.ExtraHosts = hosts
	}
	if p.Unit.Leader {
		p.Peers.Shared.Outside = accepted
	}
	return nil
}

func blank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// parseType returns the type of Service that expose_external asks for, or "" for none.
func parseType(text string) (string, error) {
	text = strings.TrimFunc(text, blank)
	for _, kind := range []string{nodePort, loadBalancer} {
		if strings.EqualFold(text, kind) {
			return kind, nil
		}
	}
	if on, known := setting.Bool(text); known && !on || text == "" || strings.EqualFold(text, "none") {
		return "", nil
	}
	return "", fmt.Errorf("%.30q is no choice: use false, nodeport or loadbalancer", text)
}

// parseAnnotations keeps each value as it was typed, since Kubernetes takes only text.
func parseAnnotations(text string) (map[string]string, error) {
	if len(text) > maxAnnotationBytes {
		return nil, fmt.Errorf("it is too long: keep it to %d KiB", maxAnnotationBytes>>10)
	}
	root, err := setting.Parse(text)
	if key, _, found := strings.Cut(text, "="); err != nil && found && !strings.ContainsAny(key, ":{") {
		return nil, errors.New("key=value is no map: write it as {key: value, key: value}")
	} else if err != nil {
		return nil, err
	}
	annotations, size := map[string]string{}, 0
	var faults []error
	for _, field := range root.Fields {
		switch {
		case len(validation.IsQualifiedName(strings.ToLower(field.Key))) > 0:
			faults = append(faults, fmt.Errorf("line %d: bad key: use the form example.com/name, not %.80q", field.Line, field.Key))
		case field.Value.Kind != setting.Scalar:
			faults = append(faults, fmt.Errorf("line %d: a value must be text: put it in quotes", field.Line))
		}
		annotations[field.Key] = field.Value.Text
		size += len(field.Key) + len(field.Value.Text)
	}
	if size > maxAnnotationBytes {
		faults = append(faults, fmt.Errorf("its aliases are too long: keep it to %d KiB", maxAnnotationBytes>>10))
	}
	return annotations, errors.Join(faults...)
}

// parseHosts reads certificate_extra_sans. Any white space parts two hosts, as a comma does.
func parseHosts(text string) ([]string, error) {
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || blank(r) })
	if len(items) > maxHosts {
		return nil, fmt.Errorf("it has %d hosts: keep it to %d, or use a wildcard", len(items), maxHosts)
	}
	var hosts []string
	var faults []error
	for _, item := range items {
		host, err := pki.ParseHost(item)
		hosts, faults = append(hosts, host), append(faults, err)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), errors.Join(faults...)
}
