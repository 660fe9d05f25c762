package juju

import (
	"fmt"
	"io/fs"

	"go.yaml.in/yaml/v3"
)

// Metadata is the part of metadata.yaml that decides which handlers a charm has.
type Metadata struct {
	Name       string              `yaml:"name"`
	Containers map[string]struct{} `yaml:"containers"`
	Storage    map[string]struct{} `yaml:"storage"`
	Peers      map[string]Endpoint `yaml:"peers"`
	Requires   map[string]Endpoint `yaml:"requires"`
	Provides   map[string]Endpoint `yaml:"provides"`
}

// Endpoint is one end of a relation, as metadata.yaml declares it.
type Endpoint struct {
	Interface string `yaml:"interface"`
	Optional  bool   `yaml:"optional"`
}

// UnmarshalYAML also accepts the short form, which names only the interface.
func (e *Endpoint) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&e.Interface)
	}
	type plain Endpoint
	return node.Decode((*plain)(e))
}

// ReadMetadata reads metadata.yaml from a charm's folder.
func ReadMetadata(charmDir fs.FS) (Metadata, error) {
	var meta Metadata
	data, err := fs.ReadFile(charmDir, "metadata.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &meta)
	}
	if err != nil {
		return Metadata{}, fmt.Errorf("cannot read metadata.yaml: %w", err)
	}
	return meta, nil
}
