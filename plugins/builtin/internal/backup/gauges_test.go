package backup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/juju"
)

// gauges returns what a scrape at the rig's time would show.
func (r *rig) gauges() map[string]float64 {
	values := map[string]float64{}
	for _, gauge := range Gauges(r.remembered) {
		if values[gauge.Name] = gauge.Value; !gauge.Since.IsZero() {
			values[gauge.Name] = r.now.Sub(gauge.Since).Seconds()
		}
	}
	return values
}

func TestGaugesFollowTheSchedule(t *testing.T) {
	f := hourly(t, "")
	slot := float64(f.now.Unix())
	assert.Equal(t, map[string]float64{"failed_bool": 0, "next_timestamp_seconds": slot}, f.gauges())
	f.settled()
	f.settled()

	f.now, f.outcome = f.now.Add(time.Hour), "PARTIAL"
	f.settled()
	f.shows(juju.StateBlocked, "failed")
	assert.Equal(t, map[string]float64{"failed_bool": 1, "age_seconds": 3600, "next_timestamp_seconds": slot + 7200}, f.gauges())

	f.now, f.refusal = f.now.Add(2*time.Hour), "closed-port"
	f.shows(juju.StateBlocked, "cannot connect")
	assert.Equal(t, map[string]float64{"failed_bool": 1, "age_seconds": 10800, "next_timestamp_seconds": slot + 7200}, f.gauges())
}

func TestTheAgeIsThatOfThisClustersLastGoodBackup(t *testing.T) {
	f := related(t)
	f.create()
	f.now = f.now.Add(time.Minute)
	newest := f.create()
	assert.Equal(t, map[string]float64{"failed_bool": 0, "age_seconds": 0}, f.gauges())
	_, err := f.hook().Delete(t.Context(), newest)
	require.NoError(t, err)
	f.settled()
	assert.Equal(t, map[string]float64{"failed_bool": 0, "age_seconds": 60}, f.gauges())

	other := newFake(t, "second", f.bucket)
	other.shows(juju.StateActive, "run claim-backups")
	assert.NotContains(t, other.gauges(), "age_seconds")

	f.bag, f.refusal = with(offered, "bucket", "other"), "closed-port"
	f.shows(juju.StateMaintenance, "moving the backups")
	f.shows(juju.StateBlocked, "cannot connect")
	assert.NotContains(t, f.gauges(), "age_seconds", "the backups of another place do not count")
	f.bag, f.refusal = nil, ""
	f.settled()
	assert.Empty(t, f.gauges())
}
