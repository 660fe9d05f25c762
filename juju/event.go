// Package juju is the only code that talks to Juju: it reads the event from
// the hook's environment and calls the hook tools.
package juju

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Kind names an event without the endpoint, container or storage it concerns.
type Kind string

// The events that Juju sends to a sidecar charm.
const (
	Unknown               Kind = ""
	Install               Kind = "install"
	Start                 Kind = "start"
	Stop                  Kind = "stop"
	Remove                Kind = "remove"
	ConfigChanged         Kind = "config-changed"
	UpgradeCharm          Kind = "upgrade-charm"
	UpdateStatus          Kind = "update-status"
	LeaderElected         Kind = "leader-elected"
	LeaderSettingsChanged Kind = "leader-settings-changed"
	RelationCreated       Kind = "relation-created"
	RelationJoined        Kind = "relation-joined"
	RelationChanged       Kind = "relation-changed"
	RelationDeparted      Kind = "relation-departed"
	RelationBroken        Kind = "relation-broken"
	SecretChanged         Kind = "secret-changed"
	SecretRotate          Kind = "secret-rotate"
	SecretExpired         Kind = "secret-expired"
	SecretRemove          Kind = "secret-remove"
	StorageAttached       Kind = "storage-attached"
	StorageDetaching      Kind = "storage-detaching"
	PebbleReady           Kind = "pebble-ready"
	PebbleNotice          Kind = "pebble-custom-notice"
	PebbleCheckFailed     Kind = "pebble-check-failed"
	PebbleCheckRecovered  Kind = "pebble-check-recovered"
	Action                Kind = "action"
)

// Event is what a hook runs for. Only the fields that suit its Kind are set.
type Event struct {
	Kind Kind
	// Name is the full hook name, or the name of the action.
	Name string

	Relation      Relation
	RemoteApp     string
	RemoteUnit    Unit
	DepartingUnit Unit

	Container string
	NoticeKey string
	Check     string

	Storage string

	Secret         SecretID
	SecretLabel    string
	SecretRevision int
}

// Hook is the environment of one run of the charm.
type Hook struct {
	Event     Event
	Unit      Unit
	Model     string
	ModelUUID string
	CharmDir  string
	// Version is Juju's, like "3.6.11".
	Version string
}

// ReadHook reads the environment that Juju prepared. An event that this
// package does not know has the kind Unknown.
func ReadHook(getenv func(string) string) (Hook, error) {
	hook := Hook{
		Unit:      Unit(getenv("JUJU_UNIT_NAME")),
		Model:     getenv("JUJU_MODEL_NAME"),
		ModelUUID: getenv("JUJU_MODEL_UUID"),
		CharmDir:  getenv("JUJU_CHARM_DIR"),
		Version:   getenv("JUJU_VERSION"),
	}
	if hook.Unit.Number() < 0 {
		return Hook{}, errors.New("cannot find a unit in JUJU_UNIT_NAME: this program is a charm, deploy it with juju")
	}
	var err error
	hook.Event, err = readEvent(getenv)
	return hook, err
}

func readEvent(getenv func(string) string) (Event, error) {
	folder, name, _ := strings.Cut(getenv("JUJU_DISPATCH_PATH"), "/")
	event := Event{Name: name}
	if folder == "actions" {
		event.Kind = Action
		return event, nil
	}
	if folder != "hooks" {
		return event, nil
	}
	switch kind := Kind(name); kind {
	case Install, Start, Stop, Remove, ConfigChanged, UpgradeCharm, UpdateStatus, LeaderElected, LeaderSettingsChanged:
		event.Kind = kind
		return event, nil
	case SecretChanged, SecretRotate, SecretExpired, SecretRemove:
		event.Kind = kind
		event.Secret = SecretID(getenv("JUJU_SECRET_ID"))
		event.SecretLabel = getenv("JUJU_SECRET_LABEL")
		event.SecretRevision, _ = strconv.Atoi(getenv("JUJU_SECRET_REVISION"))
		return event, nil
	default:
	}

	about := func(kinds ...Kind) string {
		for _, kind := range kinds {
			if subject, ok := strings.CutSuffix(name, "-"+string(kind)); ok {
				event.Kind = kind
				return subject
			}
		}
		return ""
	}
	event.Storage = about(StorageAttached, StorageDetaching)
	event.Container = about(PebbleReady, PebbleNotice, PebbleCheckFailed, PebbleCheckRecovered)
	event.NoticeKey = getenv("JUJU_NOTICE_KEY")
	event.Check = getenv("JUJU_PEBBLE_CHECK_NAME")
	if about(RelationCreated, RelationJoined, RelationChanged, RelationDeparted, RelationBroken) == "" {
		return event, nil
	}
	event.RemoteApp = getenv("JUJU_REMOTE_APP")
	event.RemoteUnit = Unit(getenv("JUJU_REMOTE_UNIT"))
	event.DepartingUnit = Unit(getenv("JUJU_DEPARTING_UNIT"))
	var err error
	if event.Relation, err = parseRelation(getenv("JUJU_RELATION_ID")); err != nil {
		return Event{}, fmt.Errorf("cannot read hook %q: %w", name, err)
	}
	return event, nil
}
