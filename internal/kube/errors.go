package kube

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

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

// objection has the reason of an answer that an object is forbidden or invalid.
var objection = regexp.MustCompile(`(?s)^(?:\S+ "[^"]*" is (?:forbidden|invalid): )?(.*)`)

// Objection returns what a quota, an admission policy or the API's own rules have
// against an object, or "" for any other error. Only its wording tells the first two
// from a lack of rights, for which older releases may give no reason.
func Objection(err error) string {
	answer, answered := errors.AsType[refusal](err)
	if !answered || !slices.Contains([]int32{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}, answer.ErrStatus.Code) ||
		strings.Contains(answer.ErrStatus.Message, " in API group ") {
		return ""
	}
	return objection.FindStringSubmatch(answer.ErrStatus.Message)[1]
}

func (r refusal) Error() string { return "Kubernetes answers: " + r.ErrStatus.Message }

func (r refusal) Unwrap() error {
	return map[int32]error{http.StatusForbidden: ErrForbidden, http.StatusNotFound: ErrNotFound, http.StatusConflict: ErrConflict}[r.ErrStatus.Code]
}
