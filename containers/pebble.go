// Package containers drives workload containers through Pebble.
package containers

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

// ErrUnreachable is the cause of a call that Pebble did not answer.
var ErrUnreachable = errors.New("cannot reach Pebble")

// Pebble is the API of one container. A missing path is an fs.ErrNotExist.
type Pebble interface {
	Ping() error

	Stat(path string) (FileInfo, error)
	List(dir string) ([]FileInfo, error)
	Pull(path string, to io.Writer) error
	// Push replaces a file atomically, and creates the folders above it.
	Push(path string, from io.Reader, owner *Owner, mode fs.FileMode) error
	MakeDir(path string, owner *Owner, mode fs.FileMode) error
	// Remove deletes a file or a tree, if it is there.
	Remove(path string) error

	Plan() (Layer, error)
	AddLayer(label string, layer Layer) error
	Services() (map[string]ServiceState, error)
	// CheckUp reports whether a check is in the plan and passes.
	CheckUp(check string) (bool, error)
	// Start, Stop, Restart and Replan return when Pebble has done the work.
	Start(service string) error
	Stop(service string) error
	Restart(service string) error
	// Replan starts the enabled services, and restarts those that run with a
	// definition other than the plan's.
	Replan() error

	// Exec runs a command and returns its standard output.
	Exec(ctx context.Context, command Command) ([]byte, error)
	// Notify posts a custom notice, for which Juju runs a hook.
	Notify(key string) error
}

// Owner is a user and group. A nil *Owner stands for Pebble's own.
type Owner struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

// FileInfo describes a file or folder in a container.
type FileInfo struct {
	Name    string
	Size    int64
	Mode    fs.FileMode
	ModTime time.Time
	Owner   Owner
}

// Command is a program to run in a container.
type Command struct {
	Args  []string
	Env   map[string]string
	Owner *Owner
	Stdin []byte
}

// ServiceState is Pebble's word for the state of a service.
type ServiceState string

// The states of a service. One in backoff has exited and will be started again.
const (
	ServiceActive   ServiceState = "active"
	ServiceInactive ServiceState = "inactive"
	ServiceBackoff  ServiceState = "backoff"
	ServiceError    ServiceState = "error"
)
