package local

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/canonical/pebble/client"
)

const (
	noticeWait  = 30 * time.Second
	noticeRetry = 200 * time.Millisecond
)

// watchNotices long-polls Pebble, and keeps its place across Pebble's restarts.
func (w *workload) watchNotices(ctx context.Context) {
	pebble, err := client.New(&client.Config{Socket: w.sockets.Path(pebbleSocket)})
	if err != nil {
		w.machine.report(w.spec.Unit, err)
		return
	}
	defer pebble.CloseIdleConnections()
	// The agent sees public notices and those of its own user, and no others.
	opts := &client.NoticesOptions{}
	if user := w.charmUser(); user != 0 {
		opts.UserID = new(uint32(user))
	}
	for ctx.Err() == nil {
		notices, err := pebble.WaitNotices(ctx, noticeWait, opts)
		for _, notice := range notices {
			if err = w.deliver(pebble, notice); err != nil {
				break
			}
			opts.After = notice.LastRepeated
		}
		if err != nil {
			pause(ctx, noticeRetry)
		}
	}
}

// deliver tells the model of a custom notice, or of a check's change of state.
// Pebble runs a check as one change while it is up, and another while it is down.
func (w *workload) deliver(pebble *client.Client, notice *client.Notice) error {
	if notice.Type == client.CustomNotice {
		return w.model.Notice(w.spec.Unit, w.name, notice.ID, notice.Key)
	}
	kind, check := notice.LastData["kind"], notice.LastData["check-name"]
	if notice.Type != client.ChangeUpdateNotice || check == "" {
		return nil
	}
	change, err := pebble.Change(notice.Key)
	if answer, ok := errors.AsType[*client.Error](err); ok && answer.StatusCode == http.StatusNotFound {
		return nil
	}
	switch {
	case err != nil:
		return err
	case kind == "perform-check" && change.Status == "Error":
		return w.model.CheckFailed(w.spec.Unit, w.name, check)
	case kind == "recover-check" && change.Status == "Done":
		return w.model.CheckRecovered(w.spec.Unit, w.name, check)
	}
	return nil
}
