package model

import "strings"

// Kind is a kind of event, named as its hook is without any prefix.
type Kind string

// The kinds of event. Action and Exec are contexts that are not hooks.
const (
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
	StorageAttached       Kind = "storage-attached"
	StorageDetaching      Kind = "storage-detaching"
	SecretChanged         Kind = "secret-changed"
	SecretRotate          Kind = "secret-rotate"
	SecretExpired         Kind = "secret-expired"
	SecretRemove          Kind = "secret-remove"
	PebbleReady           Kind = "pebble-ready"
	PebbleCustomNotice    Kind = "pebble-custom-notice"
	PebbleCheckFailed     Kind = "pebble-check-failed"
	PebbleCheckRecovered  Kind = "pebble-check-recovered"
	Action                Kind = "action"
	Exec                  Kind = "exec"
)

// Event is the reason for a hook. Only the fields of its kind are set.
type Event struct {
	Kind Kind

	Endpoint      string
	Relation      int
	RemoteApp     string
	RemoteUnit    string
	DepartingUnit string

	// Storage is like "data/0".
	Storage string

	// Secret is a URI.
	Secret         string
	SecretLabel    string
	SecretRevision int

	Container string
	NoticeID  string
	NoticeKey string
	Check     string

	// Action is an action's name, and Task the id of a queued action or command.
	Action string
	Task   int

	// version is that of the bag, settings or secret that the hook announces.
	version int
}

// Name is the hook's name, such as "db-relation-changed", or the action's.
func (e Event) Name() string {
	storage, _, _ := strings.Cut(e.Storage, "/")
	switch prefix := e.Endpoint + e.Container + storage; {
	case e.Kind == Action:
		return e.Action
	case prefix != "":
		return prefix + "-" + string(e.Kind)
	}
	return string(e.Kind)
}

func (e Event) isHook() bool { return e.Kind != Action && e.Kind != Exec }

func (e Event) isRelation() bool { return e.Endpoint != "" }
