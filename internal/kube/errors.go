package kube

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

type refusal struct{ *apierrors.StatusError }

// Refusal gives an error of client-go its place among the errors above.
func Refusal(err error) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refusal{status}
	} else if err != nil {
		return fmt.Errorf("cannot call Kubernetes: %w", err)
	}
	return nil
}

func (r refusal) Error() string { return "Kubernetes answers: " + r.ErrStatus.Message }

func (r refusal) Unwrap() error {
	return map[int32]error{http.StatusForbidden: ErrForbidden, http.StatusNotFound: ErrNotFound, http.StatusConflict: ErrConflict}[r.ErrStatus.Code]
}
