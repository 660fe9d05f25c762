package node

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/containers"
)

// Image is what a container holds before the charm has changed anything, and
// the limits that it runs under. It is found by looking, once for each container.
type Image struct {
	Version  string `json:"version"`
	Config   string `json:"config"`
	JavaHome string `json:"java-home"`
	// TrustStore is the JVM's store of public roots.
	TrustStore string `json:"trust-store"`
	// Owner is the user that the node runs as: the owner of Config.
	Owner containers.Owner `json:"owner"`
	// Plugins holds the plugins and modules by name.
	Plugins map[string]Plugin `json:"plugins"`

	// Build is a digest of the charm that came with the container, and of the
	// image's plugins.
	Build string `json:"build,omitempty"`

	// Memory is the container's limit in bytes, or the machine's memory.
	Memory      int64 `json:"memory"`
	MaxMapCount int64 `json:"max-map-count"`
	// Address is the pod's, if known, and Host its full DNS name.
	Address string `json:"address"`
	Host    string `json:"host"`
}

// FormatVersion implements stored.Format.
func (Image) FormatVersion() int { return 1 }

// Plugin is a plugin or module of the image.
type Plugin struct {
	Dir     string   `json:"dir"`
	Extends []string `json:"extends,omitempty"`
}

// ErrNotOpenSearch is the cause of a container that holds no usable OpenSearch.
var ErrNotOpenSearch = errors.New("the image is not one of OpenSearch")

// Has reports whether the image has a plugin or module.
func (i Image) Has(plugin string) bool {
	_, ok := i.Plugins[plugin]
	return ok
}

// AllowsMmap reports whether the kernel's limit passes OpenSearch's bootstrap
// check. Juju gives a charm no way to raise it.
func (i Image) AllowsMmap() bool {
	return i.MaxMapCount >= 262144
}

// Environment returns the variables that OpenSearch's scripts need.
func (i Image) Environment() map[string]string {
	return map[string]string{
		"OPENSEARCH_HOME":      Home,
		"OPENSEARCH_PATH_CONF": i.Config,
		"OPENSEARCH_JAVA_HOME": i.JavaHome,
		"LD_LIBRARY_PATH":      Home + "/plugins/opensearch-knn/lib",
		// With no S3 keys, the SDK would take the machine's own cloud identity.
		"AWS_EC2_METADATA_DISABLED": "true",
		// So would Google's, which also asks the metadata server for a project unless it has one.
		"NO_GCE_CHECK":         "true",
		"GOOGLE_CLOUD_PROJECT": "none",
	}
}

// Inspect looks at a container. Host is the pod's DNS name in a cluster with
// the usual domain, for when the container does not give it.
func Inspect(c *containers.Container, host string) (Image, error) {
	look := inspector{container: c}
	image := Image{Version: look.version(), Plugins: map[string]Plugin{}}
	// The rock's folder comes first: its home may hold an unused config too.
	image.Config = path.Dir(look.first("/etc/opensearch/jvm.options", Home+"/config/jvm.options"))
	image.JavaHome = look.javaHome()
	if image.Config != "." {
		image.TrustStore = look.first(image.Config+"/certificates/cacerts.p12", image.JavaHome+"/lib/security/cacerts")
	}
	look.plugins(Home+"/modules", image.Plugins)
	look.plugins(Home+"/plugins", image.Plugins)
	image.Memory = look.memory()
	image.MaxMapCount = number(look.read("/proc/sys/vm/max_map_count"))
	image.Address, image.Host = findHost(look.read("/etc/hosts"), host)
	switch {
	case look.err != nil:
		return Image{}, look.err
	case image.Version == "":
		return Image{}, fmt.Errorf("%w: %s/lib has no opensearch jar", ErrNotOpenSearch, Home)
	case image.Config == ".":
		return Image{}, fmt.Errorf("%w: neither /etc/opensearch nor %s/config has jvm.options", ErrNotOpenSearch, Home)
	case image.JavaHome == "":
		return Image{}, fmt.Errorf("%w: it has no JDK in %s/jdk or /usr/lib/jvm", ErrNotOpenSearch, Home)
	}
	config, err := c.Stat(image.Config)
	if image.Owner = config.Owner; image.Owner.UID == 0 {
		// OpenSearch refuses to run as root.
		image.Owner = containers.Owner{UID: 1000, GID: 1000}
	}
	return image, err
}

// inspector takes a missing path for an empty one, and keeps any other error.
type inspector struct {
	container *containers.Container
	err       error
}

func (l *inspector) found(err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && l.err == nil {
		l.err = err
	}
	return err == nil
}

func (l *inspector) read(file string) string {
	content, err := l.container.Read(file)
	l.found(err)
	return string(content)
}

func (l *inspector) list(dir string) []containers.FileInfo {
	infos, err := l.container.List(dir)
	l.found(err)
	return infos
}

func (l *inspector) first(files ...string) string {
	for _, file := range files {
		if _, err := l.container.Stat(file); l.found(err) {
			return file
		}
	}
	return ""
}

func (l *inspector) version() string {
	serverJar := regexp.MustCompile(`^opensearch-(\d+\.\d+\.\d+)(-[A-Za-z0-9-]+)?\.jar$`)
	for _, info := range l.list(Home + "/lib") {
		if match := serverJar.FindStringSubmatch(info.Name); match != nil {
			return match[1]
		}
	}
	return ""
}

func (l *inspector) javaHome() string {
	if l.first(Home+"/jdk/bin/java") != "" {
		return Home + "/jdk"
	}
	var launchers []string
	for _, info := range l.list("/usr/lib/jvm") {
		if strings.HasPrefix(info.Name, "java-") && !strings.HasPrefix(info.Name, "java-1.") {
			launchers = append(launchers, "/usr/lib/jvm/"+info.Name+"/bin/java")
		}
	}
	release := func(launcher string) int64 { return number(strings.Split(launcher, "-")[1]) }
	slices.SortFunc(launchers, func(a, b string) int { return cmp.Or(cmp.Compare(release(b), release(a)), cmp.Compare(b, a)) })
	return strings.TrimSuffix(l.first(launchers...), "/bin/java")
}

func (l *inspector) plugins(dir string, into map[string]Plugin) {
	for _, info := range l.list(dir) {
		if info.Mode.IsRegular() {
			continue
		}
		plugin := Plugin{Dir: path.Join(dir, info.Name)}
		descriptor := l.read(plugin.Dir + "/plugin-descriptor.properties")
		for extended := range strings.SplitSeq(Property(descriptor, "extended.plugins"), ",") {
			// A plugin boots without one that it names as "name;optional=true".
			extended, flag, _ := strings.Cut(strings.TrimSpace(extended), ";")
			if extended != "" && flag != "optional=true" {
				plugin.Extends = append(plugin.Extends, extended)
			}
		}
		if name := Property(descriptor, "name"); name != "" {
			into[name] = plugin
		}
	}
}

func (l *inspector) memory() int64 {
	memory := number(strings.TrimSuffix(Property(l.read("/proc/meminfo"), "MemTotal"), "kB")) << 10
	// With no limit, cgroup v2 says "max" and v1 gives a huge number.
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit := number(l.read(file)); limit > 0 && (memory == 0 || limit < memory) {
			memory = limit
		}
	}
	return memory
}

// Property reads as much of Java's format as the descriptors of plugins use. The last line wins.
func Property(text, key string) (value string) {
	for line := range strings.Lines(text) {
		if at := strings.IndexAny(line, "=:"); at > 0 && strings.TrimSpace(line[:at]) == key {
			value = strings.TrimSpace(line[at+1:])
		}
	}
	return value
}

// number takes what is none for zero.
func number(text string) int64 {
	value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return value
}

// findHost reads the line that the kubelet writes for a pod. No variable gives
// the cluster's DNS domain, and Juju's idea of the address lags behind a new pod.
func findHost(hosts, usual string) (address, host string) {
	pod, _, _ := strings.Cut(usual, ".")
	for line := range strings.Lines(hosts) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) >= 3 && net.ParseIP(words[0]) != nil && strings.HasPrefix(words[1], pod+".") && slices.Contains(words[2:], pod) {
			return words[0], words[1]
		}
	}
	return "", usual
}
