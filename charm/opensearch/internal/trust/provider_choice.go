package trust

import (
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"time"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// askAgainAfter paces the requests to a provider whose certificates arrive
// expired or due for renewal, which would otherwise follow each other for ever.
const askAgainAfter = 10 * time.Minute

// signingKey is a private key, and the request for its certificate.
type signingKey struct {
	Key   string    `json:"key"`
	CSR   string    `json:"csr"`
	Asked time.Time `json:"asked"`
	// Address was the application's at the time, and Hosts were those outside the Kubernetes
	// cluster. NamesOnly says that the request leaves out every address, localhost and the
	// outside Service's names, since the provider refused one with them.
	Address   net.IP   `json:"address,omitempty"`
	Hosts     []string `json:"hosts,omitempty"`
	NamesOnly bool     `json:"names-only,omitempty"`
}

// signingKeys is one key, or during a renewal the old and then the new. The
// provider keeps the certificates of both, so a new pod finds them there.
type signingKeys []signingKey

// FormatVersion implements stored.Format.
func (signingKeys) FormatVersion() int { return 1 }

// provided is a usable certificate of the provider's, or zero.
type provided struct {
	pair pki.Pair
	root string
}

// certificateChoice is what to do about a provider's answers.
type certificateChoice struct {
	serve provided
	// keep lists the requests that stay, and ask adds a new one after them.
	keep           signingKeys
	ask, namesOnly bool
	// status is nil or a juju.Status.
	status error
	wakeAt time.Time
}

// chooseCertificate decides which certificate to serve, and whether to ask for another.
func chooseCertificate(
	keys signingKeys, wanted keyChoice, answerTo func(csr string) relations.CertificateAnswer,
	host string, address net.IP, outside []string, now time.Time,
) certificateChoice {
	if len(keys) == 0 {
		return certificateChoice{ask: true, status: errUnanswered}
	}
	newest := keys[len(keys)-1]
	latest := judgeAnswer(newest, answerTo(newest.CSR), host, now)
	choice := certificateChoice{status: latest.problem, wakeAt: latest.changesAt}
	usable := latest
	if latest.problem != nil && len(keys) > 1 {
		if usable = judgeAnswer(keys[0], answerTo(keys[0].CSR), host, now); usable.problem == nil {
			choice.keep, choice.wakeAt = signingKeys{keys[0]}, earliest(choice.wakeAt, usable.changesAt)
		}
	}
	choice.serve = usable.provided

	// A request that the provider has yet to answer stays, since it may await a person.
	moved := address != nil && !address.Equal(newest.Address) && latest.problem == nil
	// But not one for other hosts, of which one may be why it has no certificate.
	renamed := !slices.Equal(outside, newest.Hosts)
	if choice.namesOnly = latest.refused && !newest.NamesOnly && !renamed; choice.namesOnly || latest.refused && renamed {
		choice.status = errUnanswered
	}
	due := !latest.replaceAt.IsZero() && !now.Before(latest.replaceAt)
	if choice.ask = moved || renamed || due || wanted.rejects(newest.Key) || choice.namesOnly; !choice.ask {
		choice.wakeAt = earliest(choice.wakeAt, latest.replaceAt)
	}
	if !choice.ask || latest.problem == nil {
		choice.keep = append(choice.keep, newest)
	}
	if usable.problem == nil && (choice.ask || errors.Is(latest.problem, errUnanswered)) {
		choice.status = juju.Active("waiting for the provider to renew the certificate, which expires at %s", usable.changesAt.UTC().Format(time.RFC3339))
	}
	return choice
}

var errUnanswered = juju.Waiting("waiting for the provider to sign a certificate")

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// judgement is what one answer is good for. Times that do not apply are zero.
type judgement struct {
	provided
	// problem is nil for a usable certificate, and otherwise a juju.Status.
	problem error
	// refused says that the provider objects to the request.
	refused bool
	// replaceAt is when to ask anew, and changesAt when the certificate starts
	// or ceases to be valid.
	replaceAt, changesAt time.Time
}

func judgeAnswer(key signingKey, answer relations.CertificateAnswer, host string, now time.Time) judgement {
	unusable := func(why error) judgement {
		return judgement{problem: juju.Blocked("the provider's certificate is unusable: fix the provider: %v", why)}
	}
	refused, isRefusal := errors.AsType[*relations.RefusalError](answer.Err)
	switch {
	case isRefusal && refused.Temporary():
		return judgement{problem: juju.Waiting("the provider cannot sign now: %v", refused)}
	case isRefusal:
		return judgement{refused: true, problem: juju.Blocked("the provider refuses to sign; make it allow the request, or remove it: %v", refused)}
	case answer.Err != nil:
		return unusable(answer.Err)
	case answer.Revoked:
		return judgement{problem: juju.Waiting("the provider has revoked its certificate"), replaceAt: now}
	case answer.Chain == "":
		return judgement{problem: errUnanswered}
	}

	pair := pki.Pair{CertPEM: answer.Chain, KeyPEM: key.Key}
	chain, err := pki.ParseCertificates(answer.Chain)
	if err != nil {
		return unusable(err)
	}
	if _, err := pair.TLS(); err != nil {
		return unusable(errors.New("it is for another key"))
	}
	start := slices.MaxFunc(chain, func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) }).NotBefore
	first := slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	replaceAt := earliest(pki.RenewAt(chain[0]), pki.RenewAt(&x509.Certificate{NotBefore: start, NotAfter: first.NotAfter}))
	if !replaceAt.After(key.Asked) {
		replaceAt = key.Asked.Add(askAgainAfter)
	}
	switch {
	case !now.Before(first.NotAfter):
		return judgement{problem: juju.Waiting("the provider's certificate expired at %s", first.NotAfter.UTC().Format(time.RFC3339)), replaceAt: replaceAt}
	case now.Before(start):
		return judgement{problem: juju.Waiting("the provider's certificate is not valid before %s", start.UTC().Format(time.RFC3339)), changesAt: start}
	}
	// Verify it as the charm and its clients will, or we would lock ourselves out.
	options := x509.VerifyOptions{DNSName: host, CurrentTime: now, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM([]byte(answer.Root))
	options.Intermediates.AppendCertsFromPEM([]byte(answer.Chain))
	if _, err := chain[0].Verify(options); err != nil {
		return unusable(err)
	}
	return judgement{provided: provided{pair, answer.Root}, replaceAt: replaceAt, changesAt: first.NotAfter}
}
