package juju

import (
	"errors"
	"fmt"
	"strings"
)

// The causes of a ToolError that a charm acts on. Test with errors.Is.
var (
	ErrNotFound         = errors.New("not found")
	ErrPermissionDenied = errors.New("permission denied")
	ErrNotLeader        = errors.New("this unit is not the leader")
)

// ToolError is the failure of a hook tool.
type ToolError struct {
	Tool string
	// Code is the tool's exit code, or -1 if it could not be run.
	Code    int
	Message string
}

func (e *ToolError) Error() string {
	return fmt.Sprintf("cannot run %s: %s", e.Tool, e.Message)
}

// Unwrap returns the cause, which Juju gives only as text.
func (e *ToolError) Unwrap() error {
	if e.Code < 0 {
		return nil
	}
	if strings.Contains(e.Message, "cannot write relation settings") {
		return ErrNotLeader
	}
	// A URI comes from another party, and one that is malformed names nothing.
	if strings.HasPrefix(e.Message, "secret URI ") && strings.HasSuffix(e.Message, " not valid") {
		return ErrNotFound
	}
	// Juju 4.0's words for a secret with no grant.
	if strings.Contains(e.Message, "is not allowed to") {
		return ErrPermissionDenied
	}
	for _, cause := range []error{ErrNotLeader, ErrPermissionDenied, ErrNotFound} {
		if strings.Contains(e.Message, cause.Error()) {
			return cause
		}
	}
	return nil
}
