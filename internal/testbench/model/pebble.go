package model

import (
	"fmt"
	"slices"
)

// PebbleReady says that a container's Pebble has started, or started again.
func (m *Model) PebbleReady(unitName, container string) error {
	return m.pebbleEvent(unitName, Event{Kind: PebbleReady, Container: container})
}

// Notice says that a custom notice has occurred. Repeats merge until its hook
// begins.
func (m *Model) Notice(unitName, container, id, key string) error {
	return m.pebbleEvent(unitName, Event{Kind: PebbleCustomNotice, Container: container, NoticeID: id, NoticeKey: key})
}

// CheckFailed says that a Pebble check has reached its threshold.
func (m *Model) CheckFailed(unitName, container, check string) error {
	return m.pebbleEvent(unitName, Event{Kind: PebbleCheckFailed, Container: container, Check: check})
}

// CheckRecovered says that a Pebble check that was down has passed.
func (m *Model) CheckRecovered(unitName, container, check string) error {
	return m.pebbleEvent(unitName, Event{Kind: PebbleCheckRecovered, Container: container, Check: check})
}

func (m *Model) pebbleEvent(unitName string, e Event) error {
	return m.withUnit(unitName, func(u *unit) error {
		containers := u.pod.template.charm.Containers
		if _, ok := containers[e.Container]; !ok {
			return fmt.Errorf("container %q not found (the charm has: %s)", e.Container, listOf(containers))
		}
		if e.Kind == PebbleReady {
			u.pod.booted[e.Container] = true
		}
		u.pod.announce(e)
		return nil
	})
}

// announce merges repeats, but not those of checks, where the last one counts.
func (p *pod) announce(e Event) {
	if e.Check != "" || !slices.Contains(p.pebble, e) {
		p.pebble = append(p.pebble, e)
	}
}

// take removes an event whose hook begins.
func (p *pod) take(e Event) {
	if i := slices.Index(p.pebble, e); i >= 0 {
		p.pebble = slices.Delete(p.pebble, i, i+1)
	}
	if e.Kind != PebbleReady {
		p.notices = append(slices.DeleteFunc(p.notices, func(old Event) bool { return old == e }), e)
	}
}

func (p *pod) replayNotices() {
	waiting := p.pebble
	p.pebble = nil
	for _, e := range slices.Concat(p.notices, waiting) {
		p.announce(e)
	}
}

// pebbleEvents gives each container's oldest event.
func (p *pod) pebbleEvents() []Event {
	var events []Event
	for _, e := range p.pebble {
		if !slices.ContainsFunc(events, func(first Event) bool { return first.Container == e.Container }) {
			events = append(events, e)
		}
	}
	return events
}
