package storage

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestASizeAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"200Gi": "200Gi", "  200 GiB\r\n": "200Gi", "\ufeff200gi": "200Gi", "200G": "200G", "200gb": "200G", "1.5Ti": "1536Gi", "500m": "500M", "1.1Gi": "1181116007",
	} {
		size, err := parseSize(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, size.String(), text)
	}
	for _, text := range []string{"200", "0Gi", "-1Gi", "+10Gi", "1e3G", "1,5Ti", "9999999Ti", "Gi", "20%", "10Gi 20Gi"} {
		_, err := parseSize(text)
		assert.ErrorContains(t, err, "such as 200Gi", text)
	}
}

func FuzzParseSize(f *testing.F) {
	f.Add("999999.999 TiB")
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := parseSize(text); err == nil {
			assert.Positive(t, size.Value())
		}
	})
}

func sizedClaim(pod, storage, asks, has string, conditions ...string) unitClaim {
	claim := unitClaim{pod: pod}
	claim.Labels, claim.Status.Phase = map[string]string{storageLabel: storage}, "Bound"
	claim.Spec.Resources.Requests.Storage, claim.Status.Capacity.Storage = resource.MustParse(asks), resource.MustParse(has)
	for _, condition := range conditions {
		claim.Status.Conditions = append(claim.Status.Conditions, struct{ Type, Message string }{condition, "the pool is full"})
	}
	return claim
}

func TestGrowth(t *testing.T) {
	data := func(asks, has string, conditions ...string) []unitClaim {
		return []unitClaim{sizedClaim("db-0", dataStorage, asks, has, conditions...)}
	}
	for name, test := range map[string]struct {
		claims  []unitClaim
		resized int
		status  string
	}{
		"a small claim grows":                  {data("10G", "10G"), 1, "0 of 1 done: waiting for db-0"},
		"one that is growing is left alone":    {data("20G", "10G", "Resizing"), 0, "0 of 1 done"},
		"a driver may round up":                {data("20G", "19Gi"), 0, ""},
		"a volume may have the size unasked":   {data("10G", "20G"), 0, ""},
		"a volume does not shrink":             {data("10G", "30G"), 0, "cannot shrink: set data_volume_size to 30G or more"},
		"nor does one that is about to grow":   {data("20T", "20G"), 0, "cannot shrink: set data_volume_size to 20T or more"},
		"a request that failed is lowered":     {data("20T", "10G", "ControllerResizeError"), 1, "0 of 1 done"},
		"the driver's reason is shown":         {data("20G", "10G", "NodeResizeError", "FileSystemResizePending"), 0, "cannot grow.*db-0: the pool is full"},
		"a file system may need a new pod":     {data("20G", "10G", "FileSystemResizePending"), 0, "if db-0 stays so, delete its pod"},
		"a claim that is not there is awaited": {nil, 0, "waiting for db-0"},
		"logs and spare claims do not count": {
			append([]unitClaim{sizedClaim("db-0", "opensearch-logs", "1G", "1G"), sizedClaim("db-1", dataStorage, "30G", "30G")}, data("20G", "20G")...), 0, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			size := resource.MustParse("20G")
			growth, err := planGrowth(size, []string{"db-0"}, test.claims)
			if err == nil {
				err = growth.status(size, 1)
			}
			assert.Len(t, growth.resize, test.resized)
			if test.status == "" {
				assert.NoError(t, err)
			} else {
				assert.Regexp(t, test.status, err)
			}
		})
	}
}
