package opensearch

import (
	"context"
	"sync"

	"opensearch-charm/internal/api"
)

// fact gives one answer of the API, and waits for it if it is on its way. It is
// nil until somebody asks.
type fact[T any] func() (T, error)

// expect notes how to learn a fact, unless that is known.
func (f *fact[T]) expect(ctx context.Context, ask func(context.Context) (T, error)) fact[T] {
	if *f == nil {
		*f = sync.OnceValues(func() (T, error) { return ask(ctx) })
	}
	return *f
}

// get returns the fact. After a failure, the next caller asks again.
func (f *fact[T]) get(ctx context.Context, ask func(context.Context) (T, error)) (T, error) {
	value, err := f.expect(ctx, ask)()
	if err != nil {
		*f = nil
	}
	return value, err
}

// askAhead has the node work on what every pass asks of it, in that order, while
// this one compares the files. Answers take longer than all else in an idle hook.
func (o *operator) askAhead(ctx context.Context) error {
	client := o.view.client
	if client == nil {
		return nil
	}
	var (
		settings fact[api.Settings]
		admin    fact[*api.User]
	)
	if o.leader && !o.shared.Fleet.Member {
		settings = o.view.settings.expect(ctx, client.Settings)
		if !o.adminSettled() {
			admin = o.view.admin.expect(ctx, readAdmin(client))
		}
	}
	secured, health := o.view.secured.expect(ctx, client.Secured), o.view.health.expect(ctx, client.Health)
	o.meanwhile(func() {
		if !settings.comes() {
			return
		}
		if loaded, _ := secured(); loaded && admin.comes() {
			health.comes()
		}
	})
	return nil
}

// meanwhile makes calls of the API while the hook goes on. They must not touch Juju
// or the container, whose clients are not safe for that.
func (w world) meanwhile(calls func()) <-chan struct{} {
	done := make(chan struct{})
	run := func() {
		calls()
		close(done)
	}
	if w.concurrent {
		go run()
	} else {
		run()
	}
	return done
}

// comes waits for a fact that is expected, and reports whether the node is worth
// another question.
func (f fact[T]) comes() bool {
	if f == nil {
		return true
	}
	_, err := f()
	return err == nil
}
