// Package probe tries a provider of sign-in as a node would. A node only logs what
// goes wrong there, and answers 401.
package probe

import (
	"context"
	"errors"
	"net"
	"strings"
	"syscall"
	"time"

	"opensearch-charm/juju"
)

// Patience is how long a probe waits for a provider, and a node for each of its answers.
const Patience = 3 * time.Second

// Result is what one server was found to do.
type Result struct {
	// Fault is the zero Status if all is well. Its words stay the same while the fault lasts.
	Fault juju.Status
	// Cause has the detail, for the log.
	Cause error
	// Silent says that the server kept the probe waiting.
	Silent bool
	// Plain says that the server redirects to plain HTTP, which a node would follow.
	Plain bool
	// Public says that a public CA vouches for the server, and none of those given.
	Public bool
}

// try runs an attempt in Patience. Since silence turns a way in off, it takes two
// attempts to find that of a server which has been answering.
func try(ctx context.Context, wasSilent bool, attempt func(context.Context) Result) Result {
	limited, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	result := attempt(limited)
	if result.Silent && !wasSilent {
		return try(ctx, true, attempt)
	}
	return result
}

// failed words an error on the way to a server. Its CA comes by the given endpoint.
func failed(ctx context.Context, host, caEndpoint string, err error) Result {
	result := Result{Cause: err}
	deadline, _ := ctx.Deadline()
	// After StartTLS the LDAP library keeps only the text of an error.
	switch text := err.Error(); {
	case !time.Now().Before(deadline):
		result.Fault, result.Silent = juju.Waiting("this sign-in is off until the provider answers: %s hangs", host), true
	case errors.As(err, new(*net.DNSError)):
		result.Fault = juju.Waiting("the provider is down: %s has no address", host)
	case errors.Is(err, syscall.ECONNREFUSED):
		result.Fault = juju.Waiting("the provider is down: %s refuses connections", host)
	case strings.Contains(text, "x509: certificate signed by unknown authority"):
		result.Fault = juju.Blocked("the provider's CA is not trusted: integrate it on %s, for %s", caEndpoint, host)
	case strings.Contains(text, "x509: certificate has expired or is not yet valid"):
		result.Fault = juju.Blocked("fix the provider: its certificate is out of date, on %s", host)
	case isNameMismatch(text):
		result.Fault = juju.Blocked("fix the provider: its certificate lacks the name of %s", host)
	default:
		result.Fault = juju.Waiting("the provider fails: see juju debug-log, for %s", host)
	}
	return result
}

func isNameMismatch(text string) bool {
	for _, words := range []string{"is valid for", "is not valid for any names", "doesn't contain any IP SANs", "legacy Common Name"} {
		if strings.Contains(text, "x509: ") && strings.Contains(text, words) {
			return true
		}
	}
	return false
}
