package api

import (
	"crypto/tls"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
)

// Sessions is a folder that carries TLS sessions from one process to the next,
// which spares the node the signatures of a full handshake. A session is as secret
// as the login that made it. One that is lost, damaged or refused only costs that
// handshake, and crypto/tls checks a resumed one against the roots of the day.
type Sessions string

var _ tls.ClientSessionCache = Sessions("")

type session struct {
	Ticket, State []byte
}

func (dir Sessions) file(host string) string {
	return filepath.Join(string(dir), url.PathEscape(host)+".json")
}

// Get implements tls.ClientSessionCache.
func (dir Sessions) Get(host string) (*tls.ClientSessionState, bool) {
	var kept session
	if data, err := os.ReadFile(dir.file(host)); err != nil || json.Unmarshal(data, &kept) != nil {
		return nil, false
	}
	state, err := tls.ParseSessionState(kept.State)
	if err != nil {
		return nil, false
	}
	resumable, err := tls.NewResumptionState(kept.Ticket, state)
	return resumable, err == nil
}

// Put implements tls.ClientSessionCache.
func (dir Sessions) Put(host string, resumable *tls.ClientSessionState) {
	// A new file, because ext4 flushes one that is overwritten.
	_ = os.Remove(dir.file(host))
	ticket, state, err := resumable.ResumptionState()
	if err != nil || state == nil {
		return
	}
	encoded, err := state.Bytes()
	if err != nil {
		return
	}
	if data, err := json.Marshal(session{ticket, encoded}); err == nil && os.MkdirAll(string(dir), 0o700) == nil {
		_ = os.WriteFile(dir.file(host), data, 0o600)
	}
}
