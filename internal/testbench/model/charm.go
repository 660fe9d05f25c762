package model

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Charm is what Juju reads from a charm's metadata, config and actions files.
type Charm struct {
	Name        string               `yaml:"name"`
	Summary     string               `yaml:"summary"`
	Description string               `yaml:"description"`
	User        string               `yaml:"charm-user"`
	Containers  map[string]Container `yaml:"containers"`
	Resources   map[string]Resource  `yaml:"resources"`
	Storage     map[string]Storage   `yaml:"storage"`
	Peers       map[string]Endpoint  `yaml:"peers"`
	Provides    map[string]Endpoint  `yaml:"provides"`
	Requires    map[string]Endpoint  `yaml:"requires"`
	Bindings    map[string]struct{}  `yaml:"extra-bindings"`

	// Source is for the caller: where it keeps the charm's files.
	Source string `yaml:"-"`

	options map[string]option
	actions map[string]action
}

// Container is a workload container.
type Container struct {
	Resource string  `yaml:"resource"`
	Mounts   []Mount `yaml:"mounts"`
	UID      int     `yaml:"uid"`
	GID      int     `yaml:"gid"`
}

// Mount puts a storage into a workload container.
type Mount struct {
	Storage  string `yaml:"storage"`
	Location string `yaml:"location"`
}

// Resource is an image or a file that the operator attaches.
type Resource struct {
	Type     string `yaml:"type"`
	Filename string `yaml:"filename"`
}

// IsImage reports whether the resource is a container's image.
func (r Resource) IsImage() bool { return r.Type == "oci-image" }

// Storage is a volume that each unit gets.
type Storage struct {
	Type     string `yaml:"type"`
	Location string `yaml:"location"`
	// Other holds the remaining keys, which matter only in that a refresh must keep them.
	Other map[string]any `yaml:",inline"`
}

// Endpoint is one side of a possible relation.
type Endpoint struct {
	Interface string `yaml:"interface"`
	Limit     int    `yaml:"limit"`
}

// UnmarshalYAML also accepts the short form, which is the interface's name.
func (e *Endpoint) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&e.Interface)
	}
	type plain Endpoint
	return node.Decode((*plain)(e))
}

var (
	// Charms, applications and storage share this form.
	validName      = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$`)
	validEndpoint  = regexp.MustCompile(`^[a-z][a-z0-9]*([_-][a-z0-9]+)*$`)
	validLabelName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
)

// ReadCharm reads metadata.yaml and, if present, config.yaml and actions.yaml,
// and refuses what Juju refuses.
func ReadCharm(files fs.FS) (*Charm, error) {
	c := &Charm{}
	for _, file := range []struct {
		name     string
		optional bool
		parse    func([]byte) error
	}{
		{"metadata.yaml", false, c.parseMetadata},
		{"config.yaml", true, c.parseConfig},
		{"actions.yaml", true, c.parseActions},
	} {
		data, err := fs.ReadFile(files, file.name)
		if file.optional && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = file.parse(data)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the charm's %s: %w", file.name, err)
		}
	}
	return c, nil
}

func (c *Charm) parseMetadata(data []byte) error {
	if err := yaml.Unmarshal(data, c); err != nil {
		return err
	}
	if c.Name == "" || c.Summary == "" || c.Description == "" {
		return errors.New("name, summary and description are mandatory")
	}
	if !validName.MatchString(c.Name) {
		return fmt.Errorf("%q is not a valid charm name: use lower-case words joined by hyphens", c.Name)
	}
	if !slices.Contains([]string{"", "root", "sudoer", "non-root"}, c.User) {
		return fmt.Errorf("charm-user is %q: use root, sudoer or non-root", c.User)
	}
	return errors.Join(c.checkEndpoints(), c.checkResources(), c.checkStorage(), c.checkContainers())
}

func reserved(name string) bool { return name == "juju" || strings.HasPrefix(name, "juju-") }

func (c *Charm) checkEndpoints() error {
	seen := map[string]bool{}
	for _, e := range c.endpoints("") {
		switch {
		case !validEndpoint.MatchString(e.name) || reserved(e.name):
			return fmt.Errorf("%q is not a valid endpoint name", e.name)
		case seen[e.name]:
			return fmt.Errorf("endpoint %q is declared twice", e.name)
		case e.Interface == "":
			return fmt.Errorf("endpoint %q has no interface", e.name)
		case e.role != requirer && reserved(e.Interface):
			return fmt.Errorf("endpoint %q uses the reserved interface %q", e.name, e.Interface)
		}
		seen[e.name] = true
	}
	return nil
}

func (c *Charm) checkResources() error {
	for name, r := range inOrder(c.Resources) {
		switch {
		case r.IsImage():
		case r.Type != "file" && r.Type != "":
			return fmt.Errorf("resource %q has type %q: use file or oci-image", name, r.Type)
		case r.Filename == "" || strings.Contains(r.Filename, "/"):
			return fmt.Errorf("resource %q needs a filename with no folder", name)
		}
	}
	return nil
}

func (c *Charm) checkStorage() error {
	for name, s := range inOrder(c.Storage) {
		if !validName.MatchString(name) {
			return fmt.Errorf("%q is not a valid storage name", name)
		}
		if s.Type != "filesystem" {
			return fmt.Errorf("storage %q has type %q: Kubernetes offers only filesystem", name, s.Type)
		}
	}
	return nil
}

func (c *Charm) checkContainers() error {
	for name, container := range inOrder(c.Containers) {
		if !validLabelName.MatchString(name) || len(name) > 63 || name == "charm" || name == "charm-init" {
			return fmt.Errorf("%q is not a valid container name", name)
		}
		if !c.Resources[container.Resource].IsImage() {
			return fmt.Errorf("container %q must name an oci-image resource", name)
		}
		for _, id := range []int{container.UID, container.GID} {
			if id >= 1000 && id <= 9999 {
				return fmt.Errorf("container %q uses id %d: 1000 to 9999 are reserved", name, id)
			}
		}
		for _, mount := range container.Mounts {
			if _, ok := c.Storage[mount.Storage]; !ok || mount.Location == "" {
				return fmt.Errorf("container %q needs a declared storage and a location in each mount", name)
			}
		}
	}
	return nil
}

// endpoints lists the charm's endpoints as those of the named application.
func (c *Charm) endpoints(app string) []endpoint {
	var all []endpoint
	for role, declared := range inOrder(map[string]map[string]Endpoint{peer: c.Peers, provider: c.Provides, requirer: c.Requires}) {
		for name, e := range inOrder(declared) {
			all = append(all, endpoint{Endpoint: e, app: app, name: name, role: role})
		}
	}
	return all
}

func (c *Charm) hasEndpoint(name string) bool {
	return slices.ContainsFunc(c.endpoints(""), func(e endpoint) bool { return e.name == name })
}
