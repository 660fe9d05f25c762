package pod

import (
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"sync"
)

const hostsHeader = "# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n::1\tip6-localhost ip6-loopback\n"

var dnsName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)+$`)

// Hosts is the hosts file that stands in for a model's DNS. It is safe for
// concurrent use.
//
// Containers have the file itself mounted, so it cannot be replaced, and they
// read it without a lock, so it cannot be rewritten. It therefore changes only
// by appending whole lines and by turning a line's first byte into "#".
type Hosts struct {
	path string

	mu   sync.Mutex
	size int64
	pods map[string]hostsEntry
}

type hostsEntry struct {
	ip    string
	lines []int64 // The offset of each line.
}

// NewHosts creates a hosts file that knows only localhost, replacing any file at path.
func NewHosts(path string) (*Hosts, error) {
	if err := writeFile(path, hostsHeader, 0o644); err != nil {
		return nil, fmt.Errorf("cannot create the hosts file: %w", err)
	}
	return &Hosts{path: path, size: int64(len(hostsHeader)), pods: map[string]hostsEntry{}}, nil
}

// Set points a pod's full name, such as db-0.db-endpoints.test.svc.cluster.local,
// at a loopback address. Each shorter form, down to db-0, resolves too.
func (h *Hosts) Set(fqdn, ip string) error {
	if !dnsName.MatchString(fqdn) {
		return fmt.Errorf("cannot add %q to the hosts file: it is not a dotted DNS name", fqdn)
	}
	if addr, err := netip.ParseAddr(ip); err != nil || !addr.IsLoopback() {
		return fmt.Errorf("cannot add %q to the hosts file: %q is not a loopback address", fqdn, ip)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	old := h.pods[fqdn]
	if old.ip == ip {
		return nil
	}

	labels := strings.Split(fqdn, ".")
	text := fmt.Sprintf("%s\t%s\t%s\n", ip, fqdn, labels[0])
	entry := hostsEntry{ip: ip, lines: []int64{h.size}}
	var short []string
	for n := len(labels) - 1; n > 1; n-- {
		short = append(short, strings.Join(labels[:n], "."))
	}
	if len(short) > 0 {
		entry.lines = append(entry.lines, h.size+int64(len(text)))
		text += fmt.Sprintf("%s\t%s\n", ip, strings.Join(short, " "))
	}
	if err := h.write(text, h.size); err != nil {
		return err
	}
	h.size += int64(len(text))
	h.pods[fqdn] = entry
	return h.write("#", old.lines...)
}

// Remove stops a pod's names from resolving. An unknown name is not an error.
func (h *Hosts) Remove(fqdn string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.write("#", h.pods[fqdn].lines...); err != nil {
		return err
	}
	delete(h.pods, fqdn)
	return nil
}

func (h *Hosts) write(text string, offsets ...int64) error {
	file, err := os.OpenFile(h.path, os.O_WRONLY, 0)
	if err != nil {
		return fmt.Errorf("cannot update the hosts file: %w", err)
	}
	defer file.Close()
	for _, offset := range offsets {
		if _, err := file.WriteAt([]byte(text), offset); err != nil {
			return fmt.Errorf("cannot update the hosts file: %w", err)
		}
	}
	return nil
}
