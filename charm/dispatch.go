package charm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// Action runs an action and returns its results. An error fails the action with
// its text. An action that wants a configure pass calls for one.
type Action func(ctx context.Context) (results map[string]string, err error)

// OnAction sets the function that runs an action.
func (c *Charm) OnAction(name string, action Action) {
	c.actions[name] = action
}

// On sets the handler of a lifecycle, storage or secret event. It takes the
// place of the default, so it calls Configure if it wants a pass.
func (c *Charm) On(kind juju.Kind, handle func(context.Context) error) {
	c.hooks[kind] = handle
}

// Dispatch hands the hook's event to its owner. An error fails the hook, which
// Juju then repeats.
func (c *Charm) Dispatch(ctx context.Context) error {
	event := c.Juju.Event
	if handle, ok := c.hooks[event.Kind]; ok {
		return handle(ctx)
	}
	if handler, ok := c.relations[event.Relation.Endpoint]; ok {
		return handler.Handle(ctx, event)
	}
	if handler, ok := c.containers[event.Container]; ok {
		return handler.Handle(ctx, event)
	}
	switch event.Kind {
	case juju.Unknown:
		return nil
	case juju.Stop, juju.Remove:
		// The containers are stopping too, and a pass would start their services.
		return nil
	case juju.Action:
		return c.runAction(ctx, event.Name)
	case juju.SecretRemove:
		return c.removeRevision(event)
	case juju.SecretChanged, juju.SecretRotate, juju.SecretExpired:
		return c.routeSecret(ctx, event)
	default:
		return c.Configure(ctx)
	}
}

func (c *Charm) runAction(ctx context.Context, name string) error {
	action, ok := c.actions[name]
	if !ok {
		return c.Juju.FailAction(fmt.Sprintf("this charm has no action %q", name))
	}
	results, failure := action(ctx)
	if err := c.Juju.SetResults(results); err != nil || failure == nil {
		return err
	}
	return c.Juju.FailAction(failure.Error())
}

func (c *Charm) routeSecret(ctx context.Context, event juju.Event) error {
	if event.Kind == juju.SecretChanged {
		// Move on to the new revision even if the pass has no use for this secret,
		// or Juju could never let the old one go. Whoever needs it reports an error.
		_, _ = c.Juju.Secret(event.Secret)
	}
	for _, endpoint := range sorted(c.relations) {
		watcher, ok := c.relations[endpoint].(relations.SecretWatcher)
		if !ok {
			continue
		}
		// A handler that cannot tell will say why in the pass.
		if watches, err := watcher.Watches(event.Secret); watches && err == nil {
			return c.relations[endpoint].Handle(ctx, event)
		}
	}
	return c.Configure(ctx)
}

// removeRevision keeps the revisions of the charm's secrets from piling up. It
// runs no pass: Juju hides a secret from the rest of the hook that removes one of
// its revisions, so a pass would make the secret again and fail the commit.
func (c *Charm) removeRevision(event juju.Event) error {
	// Removing from a secret that is gone would fail the hook at its commit.
	_, err := c.Juju.Secret(event.Secret)
	if err == nil {
		err = c.Juju.RemoveSecretRevision(event.Secret, event.SecretRevision)
	}
	if errors.Is(err, juju.ErrNotFound) || errors.Is(err, juju.ErrNotLeader) {
		return nil
	}
	return err
}

func sorted[T any](byName map[string]T) []string {
	return slices.Sorted(maps.Keys(byName))
}
