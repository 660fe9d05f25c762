package relations

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

// bagReader reads a provider's databag, and gathers all that is wrong with it.
type bagReader struct {
	bag    juju.Bag
	faults []string
}

func (r *bagReader) faultf(format string, args ...any) {
	r.faults = append(r.faults, fmt.Sprintf(format, args...))
}

// err returns a blocked juju.Status, or nil if nothing is wrong.
func (r *bagReader) err() error {
	if err := r.joined(); err != nil {
		return juju.Blocked("fix the provider: %v", err).UntilEvent()
	}
	return nil
}

// joined returns the faults as one plain error, or nil.
func (r *bagReader) joined() error {
	if len(r.faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.faults, "; "))
}

func (r *bagReader) text(key string) string { return trim(r.bag[key]) }

func trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }

// flag reads a boolean, as Python or JSON spells it.
func (r *bagReader) flag(key string) bool { return strings.EqualFold(r.text(key), "true") }

// list reads a JSON list of texts, a JSON text, or a bare text with commas.
func (r *bagReader) list(key string) []string {
	text := r.text(key)
	var items []string
	if json.Unmarshal([]byte(text), &items) != nil {
		if strings.HasPrefix(text, "[") {
			r.faultf("%s is not a JSON list of texts", key)
			return nil
		}
		_ = json.Unmarshal([]byte(text), &text)
		items = strings.Split(text, ",")
	}
	var found []string
	for _, item := range items {
		if item = trim(item); item != "" {
			found = append(found, item)
		}
	}
	return found
}

// certificates reads the keys into one PEM bundle.
func (r *bagReader) certificates(keys ...string) string {
	var all []string
	for _, key := range keys {
		items := r.list(key)
		// The comments of a bundle may have commas.
		if text := r.text(key); !strings.HasPrefix(text, "[") && len(items) > 1 {
			items = []string{strings.Join(items, ",")}
		}
		for _, item := range items {
			if _, err := pki.ParseCertificates(item); err != nil {
				r.faultf("%s is damaged (%v)", key, err)
			}
		}
		all = append(all, items...)
	}
	return pki.Bundle(all...)
}

// providerSecret reads one key of a secret that a provider names.
func providerSecret(client *juju.Client, uri, key string) (string, error) {
	content, err := client.Secret(juju.SecretID(trim(uri)))
	switch {
	case errors.Is(err, juju.ErrPermissionDenied):
		return "", juju.Blocked("the provider's secret is not granted: run juju grant-secret %s %s", trim(uri), client.Unit.App())
	case errors.Is(err, juju.ErrNotFound):
		return "", juju.Waiting("waiting for the provider's secret with the %s", key)
	case err != nil:
		return "", fmt.Errorf("cannot read the provider's secret: %w", err)
	case content[key] == "":
		return "", juju.Blocked("fix the provider: its secret has no %s", key).UntilEvent()
	}
	return content[key], nil
}
