package backup

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

const gcsKey = "gcs.client.default.credentials_file"

// gcsDriver is all that another kind of store takes.
type gcsDriver struct{ plugins.DataProvider[Store] }

func (gcsDriver) Endpoint() string { return "gcs" }

func (gcsDriver) Keys() []plugins.Declaration {
	return []plugins.Declaration{{Key: gcsKey, Kind: plugins.SecureReloadable}}
}

func registerGCS(t *testing.T) {
	before := registered
	t.Cleanup(func() { registered = before })
	register(gcsDriver{plugins.FromRelation("gcs", []string{"bucket", "key"}, func(_ *juju.Client, bag juju.Bag) (*Store, error) {
		return &Store{
			Type: "gcs", Location: "gs://" + bag["bucket"],
			Settings: map[string]string{"bucket": bag["bucket"]},
			Secrets:  map[string][]byte{gcsKey: []byte(bag["key"])},
			Diagnose: func(*api.Error) *FaultError { return nil },
		}, nil
	})})
}

var gcsOffer = juju.Bag{"bucket": "cold", "key": "the-key"}

func (f *fake) registrations() []string { return slices.Sorted(maps.Keys(f.repositories)) }

func TestASecondDriverOnlyHasToRegister(t *testing.T) {
	registerGCS(t)
	handlers := Registered().Handlers(nil, nil)
	require.Len(t, handlers, 2)
	assert.Equal(t, []string{s3Endpoint, "gcs"}, []string{handlers[0].Endpoint(), handlers[1].Endpoint()})
	assert.Equal(t, slices.Concat(s3Driver{}.Keys(), gcsDriver{}.Keys()), Registered().Keys())

	f := newFake(t, "first", bucket{})
	f.bag = nil
	_, _, err := f.hook().Create(t.Context(), true)
	require.ErrorContains(t, err, `integrate a provider on "s3-credentials" or "gcs"`)

	f.moreBags = map[string]juju.Bag{"gcs:9": gcsOffer}
	f.settled()
	assert.Equal(t, []string{"gcs-repository", "gcs-repository-juju-view"}, f.registrations())
	assert.Equal(t, "gcs", f.repositories["gcs-repository"].Type)
	id := f.create()
	assert.Equal(t, id, backupID(backupsIn(slices.Collect(maps.Values(f.bucket["cold/"])))[0].Name))

	f.moreBags = nil
	f.settled()
	assert.Empty(t, f.repositories)
}

func TestBackupsKeepToTheStoreThatWasRelatedFirst(t *testing.T) {
	registerGCS(t)
	f := newFake(t, "first", bucket{})
	f.moreBags = map[string]juju.Bag{"gcs:3": gcsOffer}
	f.shows(juju.StateActive, `not to that on "s3-credentials": remove one`)
	gcs := []string{"gcs-repository", "gcs-repository-juju-view"}
	assert.Equal(t, gcs, f.registrations())

	f.moreBags["gcs:3"] = with(gcsOffer, "key", "")
	f.shows(juju.StateWaiting, "waiting for key from the gcs relation")
	assert.Equal(t, gcs, f.registrations())

	f.moreBags = map[string]juju.Bag{"gcs:9": gcsOffer}
	f.shows(juju.StateActive, `not to that on "gcs": remove one`)
	assert.Equal(t, []string{"s3-repository", "s3-repository-juju-view"}, f.registrations())
}

func TestAnEndpointHasOneDriver(t *testing.T) {
	assert.PanicsWithValue(t, `backup: two drivers are registered for "s3-credentials"`, func() { register(s3Driver{}) })
}
