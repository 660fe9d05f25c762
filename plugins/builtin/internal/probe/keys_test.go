package probe

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestKeySet(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch kind, isKeys := strings.CutPrefix(r.URL.Path, "/keys/"); {
		case isKeys:
			_, _ = io.WriteString(w, `{"keys": [{"kty": "`+kind+`"}]}`)
		case r.URL.Path == "/hang":
			<-r.Context().Done()
			panic(http.ErrAbortHandler)
		default:
			http.NotFound(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	good := KeySet{URL: server.URL + "/keys/RSA", CAs: ca}

	assert.Zero(t, good.Probe(t.Context(), false))
	assert.Zero(t, KeySet{URL: server.URL + "/keys/EC", CAs: ca, EC: true}.Probe(t.Context(), false))
	for fault, keys := range map[string]KeySet{
		"no key that OpenSearch takes":   {URL: server.URL + "/keys/EC", CAs: ca},
		"answers 404":                    {URL: server.URL, CAs: ca},
		"not trusted: integrate it on x": {URL: good.URL, CAEndpoint: "x"},
		"lacks the name of localhost":    {URL: strings.Replace(good.URL, "127.0.0.1", "localhost", 1), CAs: ca},
	} {
		result := keys.Probe(t.Context(), false)
		assert.Contains(t, result.Fault.Message, fault)
		assert.False(t, result.Silent, fault)
	}

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.True(t, KeySet{URL: server.URL + "/hang", CAs: ca}.Probe(brief, false).Silent)

	server.Close()
	assert.Contains(t, good.Probe(t.Context(), false).Fault.Message, "refuses connections")
}
