package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"opensearch-charm/internal/node"
)

// MaxPlugin is the size limit of a plugin's zip, which is held in memory.
const MaxPlugin = 256 << 20

const (
	descriptorFile = "plugin-descriptor.properties"
	maxDescriptor  = 64 << 10
)

// Plugin is the zip of an OpenSearch plugin.
type Plugin struct {
	Name string
	// Versions is the range of OpenSearch versions that load it, such as
	// "3.5.0" or "~2.19.0".
	Versions string
}

// ReadPlugin checks every entry of a plugin's zip, and reads its descriptor.
func ReadPlugin(data []byte) (Plugin, error) {
	reader, err := newZip(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Plugin{}, err
	}
	if err := checkEntries(reader); err != nil {
		return Plugin{}, err
	}
	info, err := fs.Stat(reader, descriptorFile)
	if err != nil || info.Size() > maxDescriptor {
		return Plugin{}, errors.New("it has no " + descriptorFile + " of at most 64 KiB at its root")
	}
	text, err := fs.ReadFile(reader, descriptorFile)
	if err != nil {
		return Plugin{}, err
	}
	descriptor := string(text)
	plugin := Plugin{Name: node.Property(descriptor, "name"), Versions: versionsOf(descriptor)}
	if plugin.Name == "" || plugin.Versions == "" || node.Property(descriptor, "classname") == "" {
		return Plugin{}, errors.New("its " + descriptorFile + " needs name, classname and opensearch.version")
	}
	return plugin, nil
}

func checkEntries(reader *zip.Reader) error {
	var seen inspector
	for _, f := range reader.File {
		if _, err := seen.admit(f.Name, zipMode(f), f.UncompressedSize64); err != nil {
			return err
		}
	}
	for name := range seen.files {
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if seen.files[parent] {
				return fmt.Errorf("it holds %.120q as a file and as a folder", parent)
			}
		}
	}
	// Reading checks each checksum, and that no entry outgrows its header.
	for _, f := range reader.File {
		content, err := f.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, io.LimitReader(content, maxUnpacked+1))
			_ = content.Close()
		}
		if err != nil {
			return fmt.Errorf("cannot unpack %.120q: %w", f.Name, err)
		}
	}
	return nil
}

// versionsOf reads opensearch.version=3.5.0, or in its place
// dependencies={ opensearch: "~3.5.0" }. Either may hold an interval.
func versionsOf(descriptor string) string {
	versions := node.Property(descriptor, "opensearch.version")
	if versions == "" {
		_, versions, _ = strings.Cut(node.Property(descriptor, "dependencies"), ":")
		versions = strings.Trim(versions, ` "}`)
	}
	low, high, interval := strings.Cut(versions, ",")
	if !interval {
		return strings.TrimSuffix(versions, "-SNAPSHOT")
	}
	low = strings.NewReplacer("[", ">=", "(", ">").Replace(low)
	if bound, open := strings.CutSuffix(high, ")"); open {
		return low + ", <" + strings.TrimSpace(bound)
	}
	return low + ", <=" + strings.Trim(high, " ]")
}
