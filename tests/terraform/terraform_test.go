//go:build integration

// Package terraform_test checks the Terraform module with OpenTofu. The Juju provider
// cannot be had, so a local value takes the place of its resource.
package terraform_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"opensearch-charm/internal/testbench/local/pod"
)

const root = "../.."

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	require.NoError(t, err)
	return string(text)
}

func tofu(t *testing.T, dir string, args ...string) (string, error) {
	t.Helper()
	program, err := pod.FindTool("tofu", "JUJU_LOCAL_TOFU")
	require.NoError(t, err)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + t.TempDir(), "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "TF_VAR_model_uuid=uuid"}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func examples(t *testing.T) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllStringSubmatch(read(t, "terraform/README.md"), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks)
	return blocks
}

// evaluate applies a call of the module, and returns its outputs as JSON, or else the error's text.
// The output "application" has what the provider would get.
func evaluate(t *testing.T, call string) (string, error) {
	t.Helper()
	plain := strings.NewReplacer(
		`resource "juju_application" "opensearch" {`, "locals {\napplication = {", "charm {", "charm = {", "juju_application.opensearch", "local.application",
	)
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "terraform"), 0o700))
	for name, text := range map[string]string{
		"main.tf":                call + "variable \"model_uuid\" {}\noutput \"all\" { value = module.opensearch }\n",
		"terraform/main.tf":      plain.Replace(read(t, "terraform/main.tf")) + "}\noutput \"application\" { value = local.application }\n",
		"terraform/outputs.tf":   plain.Replace(read(t, "terraform/outputs.tf")),
		"terraform/variables.tf": read(t, "terraform/variables.tf"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for _, args := range [][]string{{"get"}, {"apply", "-auto-approve"}} {
		if output, err := tofu(t, dir, args...); err != nil {
			return output, err
		}
	}
	return tofu(t, dir, "output", "-json", "all")
}

func TestTheModuleAndItsExamplesAreFormatted(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "examples.tf"), []byte(strings.Join(examples(t), "\n")), 0o600))
	for _, dir := range []string{filepath.Join(root, "terraform"), dir} {
		output, err := tofu(t, dir, "fmt", "-check")
		assert.NoError(t, err, output)
	}
}

func TestTheModuleFitsTheCharm(t *testing.T) {
	var charm struct {
		Name, Base                                      string
		Provides, Requires, Resources, Storage, Options map[string]yaml.Node
	}
	for _, name := range []string{"metadata.yaml", "config.yaml", "charmcraft.yaml"} {
		require.NoError(t, yaml.Unmarshal([]byte(read(t, name)), &charm))
	}
	var module struct {
		AppName            string `json:"app_name"`
		Provides, Requires map[string]string
		Application        struct {
			Charm  struct{ Name, Base string }
			Config map[string]string
		}
	}
	output, err := evaluate(t, examples(t)[0])
	require.NoError(t, err, output)
	require.NoError(t, json.Unmarshal([]byte(output), &module))

	assert.Equal(t, "opensearch", module.AppName)
	assert.Equal(t, charm.Name, module.Application.Charm.Name)
	assert.Equal(t, charm.Base, module.Application.Charm.Base)
	assert.Equal(t, byOutputKey(charm.Provides), module.Provides, "terraform/outputs.tf must list the endpoints of metadata.yaml")
	assert.Equal(t, byOutputKey(charm.Requires), module.Requires, "terraform/outputs.tf must list the endpoints of metadata.yaml")
	assert.NotEmpty(t, module.Application.Config)
	assert.Subset(t, slices.Collect(maps.Keys(charm.Options)), slices.Collect(maps.Keys(module.Application.Config)))

	for variable, names := range map[string]map[string]yaml.Node{"resources": charm.Resources, "storage_directives": charm.Storage} {
		call := "module \"opensearch\" {\nsource = \"./terraform\"\nmodel_uuid = \"uuid\"\n" + variable + " = {\n"
		for name := range names {
			call += name + " = \"1\"\n"
		}
		output, err := evaluate(t, call+"}\n}\n")
		assert.NoError(t, err, output)
		output, _ = evaluate(t, call+"data = \"1\"\n}\n}\n")
		assert.Contains(t, output, "The charm has no such")
	}
}

func byOutputKey(endpoints map[string]yaml.Node) map[string]string {
	keyed := map[string]string{}
	for name := range endpoints {
		keyed[strings.ReplaceAll(name, "-", "_")] = name
	}
	return keyed
}
