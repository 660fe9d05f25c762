package backup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
)

// FaultError is a failure of the store that the operator can put right.
type FaultError struct {
	// Message names the cause and the fix.
	Message string
	// Quote is the store's own reason, if that should follow the message.
	Quote string
	// Restart is set if the fault may last until the nodes restart. It differs
	// for each cause that deserves a restart of its own.
	Restart string
}

func (f *FaultError) Error() string { return f.Message }

// faultsOn returns a maker of faults whose fix ends in an option of the endpoint's provider.
func faultsOn(endpoint string) func(format string, args ...any) *FaultError {
	return func(format string, args ...any) *FaultError {
		return &FaultError{Message: fmt.Sprintf(format, args...) + fmt.Sprintf(" in the provider on %q", endpoint)}
	}
}

// causes is what an answer tells of a fault.
type causes struct {
	signs string
	// reason is the store's own.
	reason string
}

// s3Particulars finds the IDs of a request and the name of its object. They could
// match anything, and would change the status in each pass.
var s3Particulars = regexp.MustCompile(`, (Extended )?Request ID: [^,)]*| on resource: "?arn:\S+`)

// causesOf takes the types of all exceptions, and the reasons of those of the given types.
// The others name the repository and the path, which are the operator's text and could match anything.
func causesOf(answer *api.Error, types ...string) (found causes) {
	for _, cause := range answer.Chain() {
		found.signs += cause.Type + "\n"
		if slices.Contains(types, cause.Type) {
			reason := s3Particulars.ReplaceAllString(cause.Reason, "")
			found.signs, found.reason = found.signs+reason+"\n", cmp.Or(found.reason, reason)
		}
	}
	return found
}

func (c causes) has(signs ...string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(c.signs, sign) })
}

func (c causes) untrusted() bool {
	return c.has("sun_cert_path_builder_exception", "validator_exception", "PKIX path")
}

func (c causes) unreachable() bool {
	return c.has("connect_exception", "unknown_host_exception", "timeout_exception", "no_route_to_host_exception")
}

// quoted returns a fault whose message ends with the store's own reason.
func (c causes) quoted(message string) *FaultError {
	return &FaultError{Message: message, Quote: c.reason}
}
