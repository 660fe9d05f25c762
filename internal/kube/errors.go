package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// The refusals that callers act on. Test for them with errors.Is.
var (
	// ErrForbidden says that the service account lacks the right.
	ErrForbidden = errors.New("no access to Kubernetes")
	// ErrNotFound says that the object does not exist.
	ErrNotFound = errors.New("not found in Kubernetes")
	// ErrConflict says that the object is no longer the one that was read, or
	// that one of its name already exists.
	ErrConflict = errors.New("changed in Kubernetes meanwhile")
)

type refusal struct {
	code    int
	message string
}

func readRefusal(response *http.Response) error {
	var status struct{ Message string }
	// What stands in front of the API may answer with something other than a Status.
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&status)
	return &refusal{code: response.StatusCode, message: cmp.Or(status.Message, response.Status)}
}

func (r *refusal) Error() string { return "Kubernetes answers: " + r.message }

func (r *refusal) Unwrap() error {
	return map[int]error{http.StatusForbidden: ErrForbidden, http.StatusNotFound: ErrNotFound, http.StatusConflict: ErrConflict}[r.code]
}
