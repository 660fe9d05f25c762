//go:build integration

package e2e_test

import (
	"errors"
	"io"
	"path/filepath"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"

	"opensearch-charm/internal/testbench/workloads"
)

func init() {
	commands["s3-resource"] = followS3Recipe
}

var s3Recipe = regexp.MustCompile("(?s)## Add repository-s3.*?```sh\n(.*?)```")

// s3-resource writes plugins.zip by the manual's own commands, but for the download.
func followS3Recipe(ts *testscript.TestScript, _ []string, _ io.Writer) error {
	recipe := s3Recipe.FindStringSubmatch(ts.ReadFile(filepath.Join(ts.Getenv("ROOT"), "docs/how-to/backups.md")))
	if recipe == nil {
		return errors.New("the manual has no recipe for repository-s3")
	}
	zip, err := workloads.S3Zip()
	if err != nil {
		return err
	}
	return ts.Exec("sh", "-ec", `zip=$1; curl() { cp "$zip" "${2##*/}"; }`+"\n"+recipe[1], "sh", zip)
}
