package model

import (
	"fmt"
	"strconv"
	"time"
)

const (
	updateStatusKey = "update-status-hook-interval"
	retryHooksKey   = "automatically-retry-hooks"
)

// ModelConfig returns the model's settings, as text.
func (m *Model) ModelConfig() map[string]string {
	defer m.read()()
	return map[string]string{
		updateStatusKey: m.updateStatusInterval.String(),
		retryHooksKey:   strconv.FormatBool(m.retryHooks),
	}
}

// SetModelConfig sets update-status-hook-interval and automatically-retry-hooks.
// It changes nothing if any value is wrong.
func (m *Model) SetModelConfig(values map[string]string) error {
	defer m.change()()
	interval, retry := m.updateStatusInterval, m.retryHooks
	for key, value := range inOrder(values) {
		var err error
		switch key {
		case updateStatusKey:
			if interval, err = time.ParseDuration(value); err != nil || interval <= 0 {
				return fmt.Errorf("cannot set %s to %q: use a positive duration such as 5m", key, value)
			}
		case retryHooksKey:
			if retry, err = strconv.ParseBool(value); err != nil {
				return fmt.Errorf("cannot set %s to %q: use true or false", key, value)
			}
		default:
			return fmt.Errorf("cannot set %q: the model's settings are %s and %s", key, retryHooksKey, updateStatusKey)
		}
	}
	m.retryHooks = retry
	if interval != m.updateStatusInterval {
		m.updateStatusInterval = interval
		for _, u := range m.allUnits() {
			m.scheduleUpdateStatus(u)
		}
	}
	return nil
}

func (m *Model) scheduleUpdateStatus(u *unit) {
	u.updateStatusAt = m.now().Add(m.jitter(m.updateStatusInterval))
}
