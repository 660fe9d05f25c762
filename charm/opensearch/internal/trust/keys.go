package trust

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// keyChoice is what the operator has last said of the key of one layer.
type keyChoice struct {
	// Key is the operator's, which every certificate is for. With none, each has a new one.
	Key string `json:"key,omitempty"`
	// Retired holds the digests of the keys that were in use when a new one was asked for.
	Retired []string `json:"retired,omitempty"`
}

func (c keyChoice) rejects(keyPEM string) bool {
	return c.Key != "" && keyPEM != c.Key || slices.Contains(c.Retired, stored.Digest(keyPEM))
}

// keyChoices lies in a secret of the unit, and so outlasts its pod.
type keyChoices map[workload.Use]keyChoice

// FormatVersion implements stored.Format.
func (keyChoices) FormatVersion() int { return 1 }

func (p *Part) keyChoicesLabel() string {
	return "private-keys-" + strconv.Itoa(p.Juju.Unit.Number())
}

func (p *Part) readKeyChoices() (keyChoices, error) {
	if !p.Peers.Own.HasKeyChoices {
		return keyChoices{}, nil
	}
	content, err := p.Juju.OwnSecret(p.keyChoicesLabel())
	if errors.Is(err, juju.ErrNotFound) {
		return keyChoices{}, nil
	} else if err != nil {
		return nil, err
	}
	choices, err := stored.Decode[keyChoices]([]byte(content["keys"]))
	if err != nil || choices == nil {
		return nil, juju.Blocked("cannot use secret %q: %v", p.keyChoicesLabel(), cmp.Or(err, errors.New("it is empty")))
	}
	return choices, nil
}

// setPrivateKey only stores the choice. The pass that follows the commit gets the certificate.
func (p *Part) setPrivateKey(ctx context.Context) (map[string]string, error) {
	var params struct {
		Category string  `json:"category"`
		Key      *string `json:"key"`
		Password string  `json:"password"`
	}
	if err := p.Juju.ActionParams(&params); err != nil {
		return nil, err
	}
	var (
		choice keyChoice
		keyErr error
	)
	// An empty key is a file that could not be read, and no wish for a generated one.
	if params.Key != nil {
		choice.Key, keyErr = pki.NormalizeKey(*params.Key, params.Password)
	} else if params.Password != "" {
		keyErr = errors.New("a password only decrypts a given key: give the key, or leave both out")
	}
	use, err := layerOf(params.Category)
	if err := errors.Join(err, keyErr); err != nil {
		return nil, err
	}
	if err := p.Unit.Read(ctx); err != nil {
		return nil, err
	}
	choices, err := p.readKeyChoices()
	if err == nil && choice.Key == "" {
		choice.Retired, err = p.keysInUse(ctx, use)
	}
	if err != nil {
		return nil, err
	}
	choices[use] = choice
	if _, err := p.Secrets.Put(juju.UnitOwned, p.keyChoicesLabel(), map[string]string{"keys": string(stored.Encode(choices))}); err != nil {
		return nil, err
	}
	p.Peers.Own.HasKeyChoices = true
	p.Alarm.Wake()
	return map[string]string{"status": fmt.Sprintf("the node will load a new %s certificate, with no restart", use)}, p.Unit.SavePeers(ctx)
}

func layerOf(category string) (workload.Use, error) {
	switch strings.ToLower(strings.TrimSpace(category)) {
	case "unit-http":
		return workload.HTTP, nil
	case "unit-transport":
		return workload.Transport, nil
	case "app-admin":
		return "", errors.New("app-admin has no key to set, since each admin certificate has its own and lasts a day: run rotate-ca to void them all")
	}
	return "", fmt.Errorf("category is %.20q: give unit-http or unit-transport", category)
}

func (p *Part) keysInUse(ctx context.Context, use workload.Use) ([]string, error) {
	if err := p.Node.Read(ctx); err != nil {
		return nil, err
	}
	pair, err := p.Files.ReadPair(use)
	digests := []string{stored.Digest(pair.KeyPEM)}
	if err != nil || use != workload.HTTP {
		return digests, err
	}
	asked, err := p.readSigningKeys()
	for _, key := range asked {
		digests = append(digests, stored.Digest(key.Key))
	}
	return digests, err
}
