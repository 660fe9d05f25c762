package outside

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/setting"
)

func TestTypes(t *testing.T) {
	for text, want := range map[string]string{
		"false": "", "": "", "False": "", "off": "", "none": "", "nodeport": nodePort, "\ufeff NodePort\r\n": nodePort, "LOADBALANCER": loadBalancer,
	} {
		got, err := parseType(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"true", "clusterip", "nodeport,loadbalancer"} {
		_, err := parseType(text)
		assert.ErrorContains(t, err, "use false, nodeport or loadbalancer", text)
	}
}

func TestAnnotationsStayAsTheyWereTyped(t *testing.T) {
	want := map[string]string{"a.example.com/internal": "true", "ports": "0443", "tags": "a=b,c=d"}
	for _, text := range []string{
		"a.example.com/internal: true\nports: 0443\ntags: a=b,c=d",
		"\ufeffa.example.com/internal: true\r\nports: 0443 # why\r\ntags: 'a=b,c=d'\r\n",
		`{"a.example.com/internal": true, "ports": "0443", "tags": "a=b,c=d",}`,
	} {
		got, err := parseAnnotations(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestAnnotationsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"a=b,c=d":                         `write it as {key: value`,
		"a b: c":                          "line 1: bad key",
		"a: [b]":                          "line 1: a value must be text",
		"a: b\nc:":                        "line 2: a value must be text",
		"a: b\na: c":                      "line 2",
		"a: " + strings.Repeat("b", 33e3): "keep it to 32 KiB",
		"a: &a " + strings.Repeat("b", 2e4) + "\nb: *a": "keep it to 32 KiB",
	} {
		_, err := parseAnnotations(text)
		assert.ErrorContains(t, err, want, "%.30s", text)
	}
}

func TestHosts(t *testing.T) {
	want := []string{"*.example.org", "192.0.2.7", "2001:db8::7", "search.example.com"}
	for _, text := range []string{
		"search.example.com,192.0.2.7,*.example.org,2001:db8::7",
		"\ufeff Search.Example.COM. ,\r\n192.0.2.7\u00a0*.example.org,,[2001:DB8:0::7], search.example.com,",
	} {
		got, err := parseHosts(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"https://a.example.com": "remove any scheme", "a.example.com:9200": "remove any scheme", "192.0.2.0/24": "remove any scheme",
		"bücher.example": "xn--", "192.0.2.256": "no DNS name", "a.*.example.com": "no DNS name", "a..b": "no DNS name", "*": "no DNS name",
		strings.Repeat("a,", maxHosts+1): "keep it to 100",
	} {
		_, err := parseHosts(text)
		assert.ErrorContains(t, err, want, text)
	}
	_, err := parseHosts("a:1, good, b;c")
	assert.Len(t, setting.Errors(err), 2)
}

func FuzzHosts(f *testing.F) {
	f.Add("Search.example.com., [::1] *.a")
	f.Fuzz(func(t *testing.T, text string) {
		if hosts, err := parseHosts(text); err == nil {
			again, err := parseHosts(strings.Join(hosts, ","))
			assert.NoError(t, err)
			assert.Equal(t, hosts, again)
		}
	})
}
