package relations

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"opensearch-charm/juju"
)

// objectStorage is what the interfaces s3, azure_storage and gcs have in common.
type objectStorage struct {
	base
	// secrets are the keys that we ask to have in a secret. An old provider puts them in its databag.
	secrets []string
	// opener is the key, if any, without which a first-generation provider writes nothing.
	opener string
}

// Watches implements SecretWatcher.
func (o objectStorage) Watches(secret juju.SecretID) (bool, error) {
	_, bag, err := o.provider()
	return secret.Is(juju.SecretID(bag["secret-extra"])), err
}

// Publish implements Publisher. A first-generation provider may write nothing until
// a request names a bucket or container, so we name one until the provider shows that
// it is newer. One that has none configured may create ours meanwhile.
func (o objectStorage) Publish() error {
	leader, err := o.client.IsLeader()
	if err != nil || !leader {
		return err
	}
	relation, bag, err := o.provider()
	if err != nil || relation == nil {
		return err
	}
	request := juju.Bag{"version": "1", "requested-secrets": `["` + strings.Join(o.secrets, `", "`) + `"]`}
	if o.opener != "" {
		request[o.opener] = ""
		if version, _ := strconv.ParseFloat(bag["version"], 64); version < 1 {
			request[o.opener] = placeholderBucket(*relation)
		}
	}
	return Publish(o.client, *relation, request)
}

func placeholderBucket(relation juju.Relation) string {
	return "relation-" + strconv.Itoa(relation.ID)
}

// readOffer gives parse the provider's databag with the keys in it, once they are all there.
func readOffer[T any](o objectStorage, parse func(bag juju.Bag, placeholder string) (T, error)) (*T, error) {
	relation, bag, err := o.provider()
	if err != nil || relation == nil {
		return nil, err
	}
	keys := map[string]string(bag)
	if id := bag["secret-extra"]; id != "" {
		keys, err = o.client.Secret(juju.SecretID(id))
		if ignoreGone(err) != nil {
			return nil, fmt.Errorf("cannot read the keys on %q: %w", o.endpoint, err)
		}
	}
	bag = maps.Clone(bag)
	for _, name := range o.secrets {
		if trim(keys[name]) == "" {
			return nil, juju.Waiting("waiting for keys from the provider on %q", o.endpoint)
		}
		bag[name] = trim(keys[name])
	}
	offer, err := parse(bag, placeholderBucket(*relation))
	if err != nil {
		return nil, juju.Blocked("fix the provider on %q: %v", o.endpoint, err).UntilEvent()
	}
	return &offer, nil
}

// offered turns the result of readOffer into that of Ready.
func offered[T any](offer *T, err error) (bool, error) {
	if status, ok := errors.AsType[juju.Status](err); ok && status.State == juju.StateWaiting {
		return false, nil
	}
	return offer != nil, err
}

// objectPath drops leading, trailing and doubled slashes.
func objectPath(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '/' }), "/")
}
