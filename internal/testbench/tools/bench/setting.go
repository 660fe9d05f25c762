package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// dynamicSetting compares "juju config" with the call that it leads to.
func (b *bench) dynamicSetting(ctx context.Context) ([]row, error) {
	n, err := b.node(ctx)
	if err != nil {
		return nil, err
	}
	value := 1000
	ours, theirs, err := compare(2, 11, func() (time.Duration, error) {
		value++
		took, err := timed(func() error {
			if err := n.do(ctx, "config", app, fmt.Sprint("settings=search.max_buckets: ", value)); err != nil {
				return err
			}
			return n.api.await(ctx, 5*time.Millisecond, fmt.Sprintf(`"search.max_buckets":"%d"`, value), "/_cluster/settings?flat_settings")
		})
		if err == nil {
			_, err = n.awaitActive(ctx)
		}
		return took, err
	}, func() (time.Duration, error) {
		// Another key, since the charm would put its own back.
		update := fmt.Sprintf(`{"persistent":{"search.max_open_scroll_context":%d}}`, value)
		return timed(func() error {
			return n.api.expect(ctx, `"acknowledged":true`, http.MethodPut, "/_cluster/settings", update)
		})
	})
	if err != nil {
		return nil, err
	}
	return []row{{
		measure: "Dynamic setting, from `config` to in force", charm: span(ours), beside: span(theirs) + ": the bare API call",
		figure: span(ours-theirs) + " more",
	}}, nil
}
