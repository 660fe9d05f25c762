package model_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
)

// printsAsJSON runs hook tools that must work whatever the model has taken.
func printsAsJSON(w *world, h *model.Hook, lines ...string) {
	for _, line := range lines {
		output := w.tool(h, line+" --format=json")
		assert.True(w.t, json.Valid([]byte(output)), "%s printed %q", line, output)
	}
}

func FuzzReadCharm(f *testing.F) {
	f.Add(metadata, config, actions)
	f.Add(metadata, "options: {ratio: {type: float, default: .nan}}", "a:")
	f.Add(metadata, "options:", "a: {params: {1: {default: {2: 3}}}}")
	f.Fuzz(func(t *testing.T, metadata, config, actions string) {
		charm, err := model.ReadCharm(charmFiles(metadata, config, actions))
		if err != nil {
			assert.Regexp(t, `^cannot read the charm's \w+\.yaml: `, err.Error())
			return
		}
		w := newWorld(t, 0)
		if w.Deploy("a", charm, model.DeployOptions{Units: 1}) == nil {
			w.settle()
			printsAsJSON(w, w.open("a/0"), "config-get --all", "storage-list")
		}
	})
}

func FuzzOptionValues(f *testing.F) {
	for option, text := range map[string]string{"text": "\xff", "count": "-1", "ratio": "Inf", "flag": "T", "token": "secret:x"} {
		f.Add(option, text)
	}
	f.Fuzz(func(t *testing.T, option, text string) {
		w := newWorld(t, 0)
		if w.Deploy("a", w.charm, model.DeployOptions{Units: 1, Config: map[string]string{option: text}}) == nil {
			w.settle()
			printsAsJSON(w, w.open("a/0"), "config-get --all")
		}
	})
}

// Any file that an argument names holds the same as stdin.
func FuzzHookTools(f *testing.F) {
	for _, name := range model.ToolNames() {
		f.Add(name, "")
	}
	for _, line := range []string{
		"open-port --endpoints feed 53-53/udp", "relation-set -r feed:2 --app --file - a=b", "relation-get -r 2 - b/0", "state-set --file f a=",
		"secret-add --label l --expire 1h --rotate daily key#base64=YQ== other#file=f", "secret-get --label l key#base64", "secret-grant secret:x -r 2",
		"status-set --application blocked why", "network-get feed --bind-address", "storage-get -s data/0 location", "juju-log -l WARN text",
	} {
		f.Add(line, "key: value")
	}
	f.Fuzz(func(t *testing.T, line, input string) {
		w := related(t, 1)
		h, argv := w.open("a/0"), strings.Split(line, " ")
		response, err := h.Call(model.Request{
			Name: argv[0], Args: argv[1:], Stdin: []byte(input), StdinSet: true,
			ReadFile: func(string) ([]byte, error) { return []byte(input), nil },
		})
		if err != nil {
			require.NotContains(t, model.ToolNames(), argv[0])
		}
		assert.Equal(t, response.Code != 0, strings.HasPrefix(string(response.Stderr), "ERROR "))
		printsAsJSON(w, h, "state-get", "opened-ports", "relation-get -r 2 - a/0", "secret-ids", "status-get")
		_ = h.Finish(0) // Juju may refuse to commit what a tool took.
		w.settle()
	})
}

func FuzzSecretContent(f *testing.F) {
	f.Add("key=a=b", "other: 1")
	f.Add("key#base64=YQ==", "null")
	f.Add("key#file=f", `{"key#base64": "!"}`)
	f.Fuzz(func(t *testing.T, arg, file string) {
		content, err := model.ParseSecretContent([]string{arg}, "f", func(string) ([]byte, error) { return []byte(file), nil })
		if err == nil {
			_, err := newWorld(t, 0).AddSecret("mine", content)
			require.NoError(t, err)
		}
	})
}
