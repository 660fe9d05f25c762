package backup

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

const (
	debtSetting = "cluster.metadata.juju.backup.closed"
	// debtLease is how long another unit's restore may take from closing
	// indices to OpenSearch's accepting it, which opens them. If it takes
	// longer, they are reopened and OpenSearch refuses the restore.
	debtLease = 2 * time.Minute
)

// debt lists the indices that a restore has closed, or is about to. It is a
// cluster setting, because what a hook tells Juju is lost if the hook dies.
type debt struct {
	Unit    juju.Unit `json:"unit"`
	Until   time.Time `json:"until"`
	Indices []string  `json:"indices"`
}

// FormatVersion implements stored.Format.
func (debt) FormatVersion() int { return 1 }

// settleDebt reopens the indices of a restore whose hook died. It leaves a
// debt on which another unit may still be at work, and says so.
func (s Service) settleDebt(ctx context.Context) error {
	var answer struct {
		Persistent map[string]string `json:"persistent"`
	}
	const path = "/_cluster/settings?flat_settings=true&filter_path=persistent.cluster*juju*backup*closed"
	if err := s.Cluster.Do(ctx, http.MethodGet, path, nil, &answer); err != nil {
		return fmt.Errorf("cannot read the cluster's settings: %w", err)
	}
	text := answer.Persistent[debtSetting]
	if text == "" {
		return nil
	}
	d, err := stored.Decode[debt]([]byte(text))
	if err != nil {
		return juju.Blocked("cannot read the setting %s: %v", debtSetting, err)
	}
	// A unit runs one hook at a time, so a debt of our own is a dead hook's.
	if d.Unit != s.In.Juju.Unit && s.Cluster.Now().Before(d.Until) {
		return juju.Maintenance("%s is starting a restore", d.Unit)
	}
	s.In.Juju.Logf(juju.Warning, "reopening %d indices that an interrupted restore closed", len(d.Indices))
	return s.reopen(ctx, d.Indices)
}

// closeIndices records the debt, and only then closes the indices.
func (s Service) closeIndices(ctx context.Context, indices []string) error {
	until := s.Cluster.Now().Add(debtLease).UTC()
	text := stored.Encode(debt{Unit: s.In.Juju.Unit, Until: until, Indices: indices})
	s.Cluster.WakeAt(until)
	if err := s.setDebt(ctx, new(string(text))); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, debtLease)
	defer cancel()
	for _, names := range batches(indices) {
		if err := s.Cluster.Do(ctx, http.MethodPost, "/"+names+"/_close?wait_for_active_shards=0", nil, nil); err != nil {
			return fmt.Errorf("cannot close the indices to replace: %w", err)
		}
	}
	return nil
}

// reopen pays the debt.
func (s Service) reopen(ctx context.Context, indices []string) error {
	for _, names := range batches(indices) {
		if err := s.Cluster.Do(ctx, http.MethodPost, "/"+names+"/_open?ignore_unavailable=true&wait_for_active_shards=0", nil, nil); err != nil {
			return fmt.Errorf("cannot reopen the indices that a restore closed: %w", err)
		}
	}
	return s.setDebt(ctx, nil)
}

func (s Service) setDebt(ctx context.Context, text *string) error {
	request := map[string]map[string]*string{"persistent": {debtSetting: text}}
	if err := s.Cluster.Do(ctx, http.MethodPut, "/_cluster/settings", request, nil); err != nil {
		return fmt.Errorf("cannot update the setting %s: %w", debtSetting, err)
	}
	return nil
}
