package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Error is an answer other than 2xx.
type Error struct {
	// Status is the HTTP status code.
	Status int `json:"-"`
	// Type names the Java exception, such as "settings_exception".
	Type   string `json:"type"`
	Reason string `json:"reason"`
	// CausedBy is the next exception in the chain, or nil.
	CausedBy *Error `json:"caused_by"`
}

func (e *Error) Error() string {
	return fmt.Sprintf("OpenSearch answered %d: %s", e.Status, e.Reason)
}

// Chain returns the error and its causes, outermost first.
func (e *Error) Chain() []*Error {
	var chain []*Error
	for cause := e; cause != nil; cause = cause.CausedBy {
		chain = append(chain, cause)
	}
	return chain
}

// HasStatus reports whether err is an answer with the given HTTP status.
func HasStatus(err error, status int) bool {
	var answer *Error
	return errors.As(err, &answer) && answer.Status == status
}

// parseError reads the shapes that errors come in: an exception, a text under
// "error", the security plugin's "message" or "reason", or no JSON at all.
func parseError(status int, answer []byte) *Error {
	var body struct {
		Error   json.RawMessage `json:"error"`
		Message string          `json:"message"`
		Reason  string          `json:"reason"`
	}
	var parsed Error
	if json.Unmarshal(answer, &body) == nil && json.Unmarshal(body.Error, &parsed) != nil {
		_ = json.Unmarshal(body.Error, &parsed.Reason)
	}
	const maxText = 300
	text := strings.TrimSpace(strings.ToValidUTF8(string(answer[:min(len(answer), maxText)]), ""))
	parsed.Status = status
	if body.Reason != "" {
		body.Reason += keysAtFault(answer)
	}
	parsed.Reason = cmp.Or(parsed.Reason, body.Message, body.Reason, text, http.StatusText(status))
	return &parsed
}

// keysAtFault returns what the security plugin adds to a reason such as "Invalid configuration".
func keysAtFault(answer []byte) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(answer, &fields) // The caller has read it.
	var details string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var list struct{ Keys string }
		if json.Unmarshal(fields[name], &list) != nil {
			_ = json.Unmarshal(fields[name], &list.Keys)
		}
		if list.Keys != "" && name != "status" && name != "reason" {
			details += fmt.Sprintf("; %s: %s", name, list.Keys)
		}
	}
	return details
}
