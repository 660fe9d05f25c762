package setting_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/setting"
)

func TestValueKeepsItsFormInJSON(t *testing.T) {
	values := map[string]setting.Value{
		`""`: setting.Text(""), `"1.10"`: setting.Text("1.10"), `"[a]"`: setting.Text("[a]"), `"a"`: setting.Text("a"),
		`[]`: setting.List(), `["a"]`: setting.List("a"), `["a","b"]`: setting.List("a", "b"),
	}
	for text, value := range values {
		out, err := json.Marshal(value)
		require.NoError(t, err)
		assert.Equal(t, text, string(out))
		var back setting.Value
		require.NoError(t, json.Unmarshal(out, &back))
		for otherText, other := range values {
			assert.Equal(t, text == otherText, back.Equal(other), "%s and %s", text, otherText)
		}
	}
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"a":"b"}`), new(setting.Value)), "cannot decode a setting")
}

func TestValueSharesNoItems(t *testing.T) {
	items := []string{"a", "b"}
	value := setting.List(items...)
	items[0], value.Items()[1] = "x", "y"
	assert.Equal(t, "[a, b]", value.String())
}

func TestOnlyKeysJudgedDynamicAreLive(t *testing.T) {
	verdicts := setting.Verdicts{"dynamic": setting.Dynamic, "hidden": setting.Hidden, "static": setting.Static}
	for key, want := range map[string]bool{"dynamic": true, "hidden": true, "static": false, "unjudged": false} {
		assert.Equal(t, want, verdicts.Live(key), key)
	}
}
