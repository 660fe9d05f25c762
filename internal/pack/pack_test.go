package pack

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func newCharm(t *testing.T, changes map[string]string) Options {
	t.Helper()
	files := map[string]string{
		"go.mod":               "module example\n\ngo 1.26\n",
		"cmd/dispatch/main.go": "package main\n\nfunc main() { println(`one`) }\n",
		"metadata.yaml":        "name: example\nsummary: s\ndescription: d\n",
		"config.yaml":          "options: {}\n",
		"actions.yaml":         "{}\n",
		"workload_version":     "1.0\n",
		"LICENSE":              "terms\n",
		"plugins.d/a.yaml":     "name: a\n",
		"README.md":            "not packed\n",
	}
	maps.Copy(files, changes)
	dir := t.TempDir()
	for name, text := range files {
		if text != "" {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	return Options{Dir: dir, Main: "./cmd/dispatch", Arch: runtime.GOARCH, OutDir: filepath.Join(dir, "dist")}
}

func mustPack(t *testing.T, opts Options) string {
	t.Helper()
	path, err := Charm(t.Context(), opts)
	require.NoError(t, err)
	return path
}

func member(t *testing.T, path, name string) []byte {
	t.Helper()
	data, err := readMember(path, name)
	require.NoError(t, err)
	return data
}

func modes(t *testing.T, path string) map[string]fs.FileMode {
	t.Helper()
	r, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer r.Close()
	all := map[string]fs.FileMode{}
	for _, file := range r.File {
		all[file.Name] = file.Mode()
	}
	return all
}

func TestArchiveIsWhatJujuReads(t *testing.T) {
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		opts := newCharm(t, nil)
		opts.Arch = arch
		path := mustPack(t, opts)
		assert.Equal(t, filepath.Join(opts.OutDir, "example_"+arch+".charm"), path)
		assert.Equal(t, map[string]fs.FileMode{
			"dispatch": 0o755, "metadata.yaml": 0o644, "manifest.yaml": 0o644, "config.yaml": 0o644, "actions.yaml": 0o644,
			"version": 0o644, "workload_version": 0o644, "LICENSE": 0o644, "plugins.d/a.yaml": 0o644,
		}, modes(t, path))
		assert.YAMLEq(t, `bases: [{name: ubuntu, channel: "24.04", architectures: [`+arch+`]}]`, string(member(t, path, "manifest.yaml")))

		program, err := elf.NewFile(bytes.NewReader(member(t, path, "dispatch")))
		require.NoError(t, err)
		assert.Equal(t, machine, program.Machine)
		assert.Nil(t, program.Section(".interp"), "dispatch is static")
		assert.Nil(t, program.Section(".symtab"), "dispatch is stripped")
	}
}

func TestOnlyMetadataIsRequired(t *testing.T) {
	path := mustPack(t, newCharm(t, map[string]string{"config.yaml": "", "actions.yaml": "", "workload_version": "", "LICENSE": "", "plugins.d/a.yaml": ""}))
	assert.Equal(t, []string{"dispatch", "manifest.yaml", "metadata.yaml", "version"}, slices.Sorted(maps.Keys(modes(t, path))))
}

func TestArchiveChangesOnlyWithItsSources(t *testing.T) {
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return data
	}
	opts := newCharm(t, nil)
	path := mustPack(t, opts)
	assert.True(t, bytes.Equal(read(path), read(mustPack(t, newCharm(t, nil)))), "another checkout gives the same bytes")

	before, err := os.Stat(path)
	require.NoError(t, err)
	after, err := os.Stat(mustPack(t, opts))
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after), "an archive that is up to date stays")

	edited := newCharm(t, map[string]string{"workload_version": "2.0\n"})
	edited.OutDir = opts.OutDir
	assert.Equal(t, "2.0\n", string(member(t, mustPack(t, edited), "workload_version")))

	first := member(t, path, "version")
	edited = newCharm(t, map[string]string{"cmd/dispatch/main.go": "package main\n\nfunc main() { println(`two`) }\n"})
	edited.OutDir = opts.OutDir
	assert.NotEqual(t, first, member(t, mustPack(t, edited), "version"))
}

func TestBadCharmIsRefused(t *testing.T) {
	for want, changes := range map[string]map[string]string{
		"metadata.yaml: no such file":               {"metadata.yaml": ""},
		"summary and description are mandatory":     {"metadata.yaml": "name: example"},
		`"../x" is not a valid charm name`:          {"metadata.yaml": "{name: ../x, summary: s, description: d}"},
		"actions.yaml: yaml: line 1":                {"actions.yaml": "[a"},
		`"a_b" is not a valid action name`:          {"actions.yaml": "a_b: {}"},
		`config.yaml: the "options" key is missing`: {"config.yaml": "port: 1"},
		"undefined: absent":                         {"cmd/dispatch/main.go": "package main\n\nfunc main() { absent() }\n"},
		"is not a main package":                     {"cmd/dispatch/main.go": "package dispatch\n"},
	} {
		opts := newCharm(t, changes)
		_, err := Charm(t.Context(), opts)
		require.ErrorContains(t, err, want)
		assert.NoDirExists(t, opts.OutDir)
	}
	opts := newCharm(t, nil)
	opts.Arch = "x86"
	_, err := Charm(t.Context(), opts)
	require.ErrorContains(t, err, `unknown architecture "x86": choose from amd64, arm64`)
}

// The part's script is run as Charmcraft runs it, on a small charm.
func TestCharmcraftBuildsTheSame(t *testing.T) {
	var project struct {
		Base      string
		Platforms map[string]yaml.Node
		Parts     map[string]struct {
			Script string `yaml:"override-build"`
		}
	}
	text, err := os.ReadFile("../../charmcraft.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &project))
	assert.Equal(t, baseName+"@"+baseChannel, project.Base)
	assert.Equal(t, architectures, slices.Sorted(maps.Keys(project.Platforms)))
	require.Len(t, project.Parts, 1)

	opts, install := newCharm(t, nil), t.TempDir()
	for _, source := range sources {
		_, err := os.Stat(filepath.Join(opts.Dir, source))
		require.NoError(t, err, "the small charm has every source")
	}
	cmd := exec.Command("bash", "-euc", project.Parts["dispatch"].Script)
	cmd.Dir, cmd.Env = opts.Dir, append(os.Environ(), "CRAFT_PART_INSTALL="+install, "CRAFT_ARCH_BUILD_FOR="+opts.Arch)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)

	path := mustPack(t, opts)
	built := []string{"manifest.yaml"} // Charmcraft writes this one itself.
	require.NoError(t, filepath.WalkDir(install, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(file, install+"/")
		built = append(built, name)
		data, err := os.ReadFile(file)
		assert.True(t, bytes.Equal(member(t, path, name), data), "%s differs", name)
		return err
	}))
	assert.ElementsMatch(t, slices.Collect(maps.Keys(modes(t, path))), built)
}
