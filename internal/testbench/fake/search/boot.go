package search

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"opensearch-charm/containers"
	"opensearch-charm/internal/keystore"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/testbench/fake/pebble"
)

// Machine is what a node runs on.
type Machine struct {
	Files     *pebble.Files
	User      containers.Owner
	ConfigDir string
	Version   string
	// Plugins names the plugins and modules in its folders.
	Plugins []string
	// Memory is the container's limit in bytes.
	Memory      int64
	MaxMapCount int
}

// Config is what a node reads from its files.
type Config struct {
	Machine
	Settings   setting.Map
	JVMOptions []string
	HeapMiB    int64
	Keystore   keystore.Entries

	catalog map[string]Setting
	layers  map[string]layer
}

// layer is the certificate of "http" or "transport", and whom that layer trusts.
type layer struct {
	chain   []*x509.Certificate
	trusted []*x509.Certificate
}

// refuse says why a node does not boot or reload, in its words and not in Go's style.
func refuse(format string, args ...any) error {
	words := fmt.Sprintf(format, args...)
	return errors.New(words)
}

func (c Config) loaded(plugin string) bool {
	return plugin == "" || slices.Contains(c.Plugins, plugin)
}

func (c Config) text(key string) string { return c.Settings[key].String() }

func (m Machine) read(name string) ([]byte, error) {
	return m.Files.ReadAs(m.ConfigDir+"/"+name, m.User)
}

// ReadConfig does the first part of a boot: it reads and checks the files.
func (n *Network) ReadConfig(machine Machine) (Config, error) {
	c := Config{Machine: machine, catalog: n.Catalog, layers: map[string]layer{}}
	if machine.User.UID == 0 {
		return c, refuse("can not run opensearch as root")
	}
	if c.loaded(Neural) && !c.loaded(KNN) {
		return c, refuse("Missing plugin [%s], dependency of [%s]", KNN, Neural)
	}
	err := c.readJVMOptions()
	if err == nil {
		c.Keystore, err = n.ReadKeystore(machine)
	}
	if err == nil {
		err = c.readSettings()
	}
	if err == nil {
		err = c.validate()
	}
	for _, name := range []string{"transport", "http"} {
		if err == nil {
			c.layers[name], err = c.readLayer(name)
		}
	}
	return c, err
}

// GoneJVMOption is one that the JDK of the 2.x image has, and that of 3.x has not.
const GoneJVMOption = "-XX:+UseEmptySlotsInSupers"

var heapOption = regexp.MustCompile(`^-Xm([sx])(\d+)([mg])$`)

func (c *Config) readJVMOptions() error {
	names := []string{"jvm.options"}
	extra, _ := c.Files.List(c.ConfigDir + "/jvm.options.d")
	for _, info := range extra {
		if strings.HasSuffix(info.Name, ".options") {
			names = append(names, "jvm.options.d/"+info.Name)
		}
	}
	heap := map[string]int64{}
	for _, name := range names {
		text, err := c.read(name)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			c.JVMOptions = append(c.JVMOptions, line)
			switch match := heapOption.FindStringSubmatch(line); {
			case match != nil:
				if heap[match[1]], _ = strconv.ParseInt(match[2], 10, 64); match[3] == "g" {
					heap[match[1]] <<= 10
				}
			case strings.HasPrefix(line, "-XX:+NoSuch"), line == GoneJVMOption && !strings.HasPrefix(c.Version, "2."):
				return refuse("Unrecognized VM option '%s'", strings.TrimPrefix(line, "-XX:+"))
			case strings.HasPrefix(line, "-XX:G1NewSizePercent=") && !slices.Contains(c.JVMOptions, "-XX:+UnlockExperimentalVMOptions"):
				return refuse("VM option 'G1NewSizePercent' is experimental and must be enabled via -XX:+UnlockExperimentalVMOptions.")
			case line == "-Xss1k":
				return refuse("The Java thread stack size specified is too small. Specify at least 144k")
			case line[0] != '-', strings.HasPrefix(line, "-Xm"):
				return refuse("encountered improperly formatted JVM option in [%s]: [%s]", name, line)
			}
		}
	}
	if c.HeapMiB = heap["x"]; heap["s"] != c.HeapMiB {
		return refuse("initial heap size [%d] not equal to maximum heap size [%d]", heap["s"]<<20, c.HeapMiB<<20)
	}
	if c.HeapMiB == 0 || c.Memory > 0 && c.HeapMiB<<20 >= c.Memory {
		return refuse("Could not reserve enough space for object heap")
	}
	return nil
}

func (c *Config) readSettings() error {
	text, err := c.read("opensearch.yml")
	if err != nil {
		return err
	}
	// The charm writes dotted keys only. Decoding refuses one that is there twice.
	var values map[string]yaml.Node
	if err := yaml.Unmarshal(text, &values); err != nil {
		return refuse("Failed to load settings from [opensearch.yml]: %v", err)
	}
	c.Settings = setting.Map{}
	for key, value := range values {
		var items []string
		switch {
		case value.Kind == yaml.ScalarNode && value.Tag != "!!null":
			c.Settings[key] = setting.Text(value.Value)
		case value.Kind == yaml.SequenceNode && value.Decode(&items) == nil:
			c.Settings[key] = setting.List(items...)
		default:
			return refuse("null-valued setting found for key [%s] found at line number [%d]", key, value.Line)
		}
	}
	return nil
}

func (c *Config) validate() error {
	var faults []string
	for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
		switch known, ok := c.Lookup(key); {
		case !ok:
			faults = append(faults, "unknown setting ["+key+"]")
		case known.secure():
			faults = append(faults, "Setting ["+key+"] is a secure setting and must be stored inside the OpenSearch keystore, but was found inside opensearch.yml")
		default:
			if err := known.check(key, c.Settings[key]); err != nil {
				faults = append(faults, err.Error())
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.Keystore)) {
		if known, ok := c.Lookup(key); !ok {
			faults = append(faults, "unknown secure setting ["+key+"]")
		} else if !known.secure() {
			faults = append(faults, "Setting ["+key+"] is a non-secure setting and must be stored inside opensearch.yml, but was found inside the OpenSearch keystore")
		}
	}
	if len(faults) > 0 {
		return errors.New(strings.Join(faults, "; "))
	}
	if err := checkWatermarks(c.Settings); err != nil {
		return err
	}
	if c.MaxMapCount < 262144 && c.text("node.store.allow_mmap") != "false" {
		return refuse("max virtual memory areas vm.max_map_count [%d] is too low, increase to at least [262144]", c.MaxMapCount)
	}
	return c.checkSecrets(c.Keystore)
}

// checkSecrets is what plugins do with the keystore, at boot and at a reload.
func (c Config) checkSecrets(entries keystore.Entries) error {
	if !c.loaded(S3) {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		rest, isS3 := strings.CutPrefix(key, "s3.client.")
		client, _, _ := strings.Cut(rest, ".")
		for _, half := range []string{"access", "secret"} {
			if isS3 && entries["s3.client."+client+"."+half+"_key"] == nil {
				return refuse("Missing %s key for s3 client [%s]", half, client)
			}
		}
	}
	return nil
}

func (c Config) readLayer(name string) (layer, error) {
	file := func(what string) ([]byte, error) {
		return c.read(c.text("plugins.security.ssl." + name + ".pem" + what + "_filepath"))
	}
	cert, certErr := file("cert")
	key, keyErr := file("key")
	trusted, trustedErr := file("trustedcas")
	var read layer
	err := errors.Join(certErr, keyErr, trustedErr)
	if err == nil {
		_, err = tls.X509KeyPair(cert, key)
	}
	if err == nil {
		read.chain, err = pki.ParseCertificates(string(cert))
	}
	if err == nil {
		read.trusted, err = pki.ParseCertificates(string(trusted))
	}
	if err != nil {
		return layer{}, refuse("Error while initializing %s SSL layer from PEM: %v", name, err)
	}
	return read, nil
}

// futureHeader starts a keystore of a format that no release has yet.
const futureHeader = "\x3f\xd7\x6c\x17\x13opensearch.keystore\x00\x00\x00\x63"

// FutureKeystore returns a keystore that only these nodes, and their tool, read.
func FutureKeystore(entries keystore.Entries) []byte {
	body, _ := json.Marshal(entries) //nolint:errchkjson // Bytes always encode.
	return append([]byte(futureHeader), body...)
}

// ReadKeystore returns the entries that a node or its tool finds.
func (n *Network) ReadKeystore(m Machine) (keystore.Entries, error) {
	data, err := m.read("opensearch.keystore")
	if errors.Is(err, fs.ErrNotExist) {
		return keystore.Entries{}, nil
	}
	if known, ok := n.keystores[string(data)]; ok {
		// That spares the key derivation.
		return maps.Clone(known), nil
	}
	var entries keystore.Entries
	if body, future := bytes.CutPrefix(data, []byte(futureHeader)); future {
		err = json.Unmarshal(body, &entries)
	} else if err == nil {
		entries, err = keystore.Decode(data)
	}
	if err != nil {
		return nil, refuse("Failed to load the keystore: %v", err)
	}
	n.keystores[string(data)] = entries
	return maps.Clone(entries), nil
}
