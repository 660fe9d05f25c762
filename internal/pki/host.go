package pki

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"unicode"
)

// ParseHost returns a DNS name or an IP address in the form that a certificate holds.
func ParseHost(text string) (string, error) {
	if ip := net.ParseIP(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")); ip != nil {
		return ip.String(), nil
	}
	name := strings.ToLower(strings.TrimSuffix(text, "."))
	last := name[strings.LastIndex(name, ".")+1:]
	switch {
	case strings.ContainsAny(name, ":/"):
		return "", fmt.Errorf("%.40q is more than a host: remove any scheme, port or path", text)
	case strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }):
		return "", fmt.Errorf("%.40q is not ASCII: use its xn-- form", text)
	case !validDNSName(name) || strings.Trim(last, "0123456789") == "":
		return "", fmt.Errorf("%.40q is no DNS name or IP address: change it", text)
	}
	return name, nil
}

// WithHosts adds results of ParseHost to those that the request has.
func (r Request) WithHosts(hosts []string) Request {
	r.DNSNames, r.IPs = slices.Clone(r.DNSNames), slices.Clone(r.IPs)
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip == nil && !slices.Contains(r.DNSNames, host) {
			r.DNSNames = append(r.DNSNames, host)
		} else if ip != nil && !slices.ContainsFunc(r.IPs, ip.Equal) {
			r.IPs = append(r.IPs, ip)
		}
	}
	return r
}
