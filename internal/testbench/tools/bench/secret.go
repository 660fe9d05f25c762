package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
)

const pebble = "/charm/bin/pebble"

// secretRotation compares the secret-changed hook with OpenSearch's own tool.
func (b *bench) secretRotation(ctx context.Context) ([]row, error) {
	n, err := b.node(ctx)
	if err != nil {
		return nil, err
	}
	r := rotation{singleNode: n}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	var ourJVMs, theirJVMs int
	ours, theirs, err := compare(2, 11, r.counting(ctx, &ourJVMs, r.byCharm), r.counting(ctx, &theirJVMs, r.byTool))
	if err != nil {
		return nil, err
	}
	if theirJVMs == 0 {
		return nil, errors.New("the tool's runs do not show in Pebble's changes, so the charm's would not either")
	}
	gets, err := r.secretGets(ctx)
	if err != nil {
		return nil, err
	}
	return []row{
		faster("Secret rotation, from the hook's start to reloaded", ours, "two `opensearch-keystore add`, an `upgrade` and a reload", theirs),
		{measure: "Programs that it starts in the container", charm: strconv.Itoa(ourJVMs), beside: fmt.Sprint(theirJVMs, ": the same")},
		count("`secret-get` in a hook where no secret changed", gets, 0),
	}, nil
}

// rotation changes a pair of S3 keys.
type rotation struct {
	*singleNode
	revision int
}

func (r *rotation) content() string {
	r.revision++
	return fmt.Sprintf("settings={s3.client.charm.access_key: access-%d, s3.client.charm.secret_key: secret-%[1]d}", r.revision)
}

func (r *rotation) prepare(ctx context.Context) error {
	uri, err := r.ask(ctx, "add-secret", "keys", r.content())
	if err != nil {
		return err
	}
	return errors.Join(r.do(ctx, "grant-secret", "keys", app), r.do(ctx, "config", app, "secure_settings="+strings.TrimSpace(uri)), r.do(ctx, "wait"))
}

// byCharm stops the clock when the hook has recorded the reload.
func (r *rotation) byCharm(ctx context.Context) (time.Duration, error) {
	if err := r.do(ctx, "update-secret", "keys", r.content()); err != nil {
		return 0, err
	}
	if _, err := r.awaitActive(ctx); err != nil {
		return 0, err
	}
	log, err := r.ask(ctx, "debug-log", "--replay", "--no-tail")
	if err != nil {
		return 0, err
	}
	if reloads := strings.Count(log, "reloaded the keystore"); reloads != r.revision {
		return 0, fmt.Errorf("the charm reloaded the keystore %d times for %d revisions", reloads, r.revision)
	}
	hooks, err := r.hooksAfter(ctx, unitName(0), "true")
	changed := slices.IndexFunc(hooks, func(h hook) bool { return h.Name == "secret-changed" })
	if changed < 0 {
		return 0, errors.Join(errors.New("no secret-changed hook ran"), err)
	}
	written, err := r.inWorkload(ctx, 0, "date --rfc-3339=ns --reference "+node.LiveFile)
	if err != nil {
		return 0, err
	}
	reloaded, err := time.Parse("2006-01-02 15:04:05Z07:00", strings.TrimSpace(written))
	took := reloaded.Sub(hooks[changed].Began)
	if err == nil && (took <= 0 || took > hooks[changed].Took) {
		err = errors.New("the reload was not recorded during the secret-changed hook")
	}
	return took, err
}

// secretGets counts those of an update-status, while the operator's secret is in use.
func (r *rotation) secretGets(ctx context.Context) (int, error) {
	h, err := r.updateStatus(ctx, unitName(0), "COUNT_TOOLS=1")
	if err == nil && len(h.Tools) == 0 {
		err = errors.New("no hook tool was seen, so secret-get would not be either")
	}
	return len(slices.DeleteFunc(h.Tools, func(tool string) bool { return tool != "secret-get" })), err
}

// byTool runs the tool through Pebble, as a charm would.
func (r *rotation) byTool(ctx context.Context) (time.Duration, error) {
	tool := pebble + " exec -- " + node.Helper + " " + helper.Run + " opensearch-keystore"
	script := fmt.Sprintf("echo access-%[1]d | %[2]s add --force --stdin s3.client.tool.access_key && "+
		"echo secret-%[1]d | %[2]s add --force --stdin s3.client.tool.secret_key && %[2]s upgrade", r.revision, tool)
	return timed(func() error {
		if _, err := r.inWorkload(ctx, 0, script); err != nil {
			return err
		}
		return r.api.expect(ctx, `"successful":1`, http.MethodPost, "/_nodes/reload_secure_settings", "")
	})
}

// counting keeps the most programs that Pebble has started during one rotation.
func (r *rotation) counting(ctx context.Context, most *int, rotate func(context.Context) (time.Duration, error)) func() (time.Duration, error) {
	starts := regexp.MustCompile(`Execute command|(Start|Restart|Replan) service`)
	return func() (time.Duration, error) {
		before, beforeErr := r.inWorkload(ctx, 0, pebble+" changes")
		took, err := rotate(ctx)
		after, afterErr := r.inWorkload(ctx, 0, pebble+" changes")
		*most = max(*most, len(starts.FindAllString(after, -1))-len(starts.FindAllString(before, -1)))
		return took, errors.Join(beforeErr, err, afterErr)
	}
}
