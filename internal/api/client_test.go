package api

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/setting"
)

// canned gives one answer to every call, and keeps the last call.
type canned struct {
	status     int
	answer     string
	call, body string
	limited    bool
}

func (c *canned) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	c.call, c.body = request.Method+" "+request.URL.RequestURI(), string(body)
	_, c.limited = request.Context().Deadline()
	recorder := httptest.NewRecorder()
	recorder.WriteHeader(c.status)
	_, _ = recorder.WriteString(c.answer)
	return recorder.Result(), err
}

func answering(status int, answer string) (*Client, *canned) {
	node := &canned{status: status, answer: answer}
	return New("https://node.invalid", node), node
}

func FuzzParseError(f *testing.F) {
	for answer, want := range map[string]Error{
		`{"error":{"type":"a","reason":"b","caused_by":{"type":"c","reason":null}},"status":400}`: {Type: "a", Reason: "b", CausedBy: &Error{Type: "c"}},

		`{"error":"no handler found"}`:           {Reason: "no handler found"},
		`{"status":"FORBIDDEN","message":"why"}`: {Reason: "why"},
		`{"status":"error","reason":"why"}`:      {Reason: "why"},
		`{"error":7}`:                            {Reason: `{"error":7}`},
		"Unauthorized\xff\n":                     {Reason: "Unauthorized"},
		"":                                       {Reason: "Bad Request"},
	} {
		want.Status = http.StatusBadRequest
		assert.Equal(f, &want, parseError(want.Status, []byte(answer)), answer)
		f.Add([]byte(answer))
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		parsed := parseError(http.StatusBadRequest, answer)
		assert.True(t, HasStatus(parsed, http.StatusBadRequest))
		assert.NotEmpty(t, parsed.Reason)
		assert.True(t, utf8.ValidString(parsed.Error()))
	})
}

func TestDoTellsFailuresApart(t *testing.T) {
	client, node := answering(http.StatusOK, "<html>")
	_, err := client.Health(context.Background())
	assert.ErrorContains(t, err, "cannot decode the answer to GET /_cluster/health")
	assert.True(t, node.limited)

	node.status = http.StatusFound
	_, err = client.Health(t.Context())
	assert.True(t, HasStatus(err, http.StatusFound))
	assert.NotErrorIs(t, err, ErrUnreachable)

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	_, err = New(server.URL, NewTransport(nil)).Health(t.Context())
	assert.ErrorIs(t, err, ErrUnreachable)
}

func TestAManagerCountsOnceItHasRecoveredTheState(t *testing.T) {
	for blocks, want := range map[string]string{
		`{}`: "db-0",
		`{"6":{"description":"cluster read-only (api)"}}`:           "db-0",
		`{"1":{"description":"state not recovered / initialized"}}`: "",
	} {
		client, _ := answering(http.StatusOK, `{"cluster_manager_node":"id","nodes":{"id":{"name":"db-0"}},"blocks":{"global":`+blocks+`}}`)
		members, err := client.Members(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, members.Manager, blocks)
	}
}

func TestSettingsAreSetAndDeleted(t *testing.T) {
	client, node := answering(http.StatusOK, `{"persistent":{"a":"1","b":["x"]},"transient":{"a":"2"}}`)
	settings, err := client.Settings(t.Context())
	require.NoError(t, err)
	for key, want := range map[string]string{"a": "2", "b": "[x]", "c": ""} {
		value, ok := settings.Effective(key)
		assert.Equal(t, want, value.String())
		assert.Equal(t, want != "", ok)
	}
	change := Change{"gone": nil}
	change.Set("empty", setting.List())
	require.NoError(t, client.UpdateSettings(t.Context(), Update{Persistent: change}))
	assert.JSONEq(t, `{"persistent":{"gone":null,"empty":[]}}`, node.body)
}

func TestAFailedReloadIsAnErrorDespiteIts200(t *testing.T) {
	client, node := answering(http.StatusOK, `{"nodes":{"id":{"name":"db-0"}}}`)
	require.NoError(t, client.ReloadKeystore(t.Context()))
	for nodes, want := range map[string]string{
		`{}`: "the node gave no result",
		`{"id":{"reload_exception":{"reason":"outer","caused_by":{"reason":"half a pair"}}}}`: "half a pair",
		`{"id":{"reload_exception":{"type":"null_pointer_exception","reason":null}}}`:         "null_pointer_exception",
	} {
		node.answer = `{"nodes":` + nodes + `}`
		assert.EqualError(t, client.ReloadKeystore(t.Context()), "cannot reload the keystore: "+want)
	}
}

func TestNamesStayTextInURLs(t *testing.T) {
	client, node := answering(http.StatusNotFound, `{"status":"NOT_FOUND"}`)
	user, err := client.User(t.Context(), "a/b?c")
	require.NoError(t, err)
	assert.Nil(t, user)
	assert.Equal(t, "GET /_plugins/_security/api/internalusers/a%2Fb%3Fc", node.call)
	assert.Equal(t, "https://[::1]:9200", URL("::1", 9200))
}
