// Package daemon keeps a model alive between commands. The daemon runs each
// command itself, and the client lends it a terminal's three streams.
package daemon

import (
	"encoding/gob"
	"path/filepath"
	"sync"
)

const socketName = "juju-local.socket"

// StateDir is the folder under dir that the daemon owns, and removes when it ends.
func StateDir(dir string) string { return filepath.Join(dir, "juju-local.state") }

// Request is one command line.
type Request struct {
	Args []string
	// Dir is the client's working folder.
	Dir string
	// Images is the client's JUJU_LOCAL_IMAGES.
	Images string
}

// input goes to the daemon after the request, once it has asked.
type input struct {
	Data []byte
	EOF  bool
}

// output goes to the client.
type output struct {
	Stdout, Stderr []byte
	WantsInput     bool
	Done           bool
	Code           int
}

// sender lets several goroutines share an encoder.
type sender struct {
	mu      sync.Mutex
	encoder *gob.Encoder
}

func (s *sender) send(message output) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.encoder.Encode(message)
}

type writerFunc func([]byte) error

func (f writerFunc) Write(data []byte) (int, error) {
	if err := f(data); err != nil {
		return 0, err
	}
	return len(data), nil
}
