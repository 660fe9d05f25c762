package relations

import (
	"net"
	"net/mail"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/juju"
)

// SMTPServer is what a provider of the smtp interface offers.
type SMTPServer struct {
	Host string
	Port int
	// Security is "none", "starttls" or "tls".
	Security string
	// User and Password are both empty for a server that takes no login.
	User, Password string
	// Sender and Recipients are bare addresses. There may be no recipient.
	Sender     string
	Recipients []string
	// SkipVerify says that the provider would have us not verify the server's certificate.
	SkipVerify bool
}

// String keeps the password out of formatted messages.
func (s SMTPServer) String() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// SMTPRequest asks for nothing, since the provider speaks first.
func SMTPRequest() Request { return Request{Need: []string{"host", "port"}} }

// ReadSMTP reads a complete answer. The error for a wrong one is a juju.Status.
func ReadSMTP(client *juju.Client, bag juju.Bag) (*SMTPServer, error) {
	server, err := parseSMTP(bag)
	if err == nil && server.User != "" && bag["password_id"] != "" {
		server.Password, err = providerSecret(client, bag["password_id"], "password")
	}
	if err != nil {
		return nil, err
	}
	return server, nil
}

var hostName = regexp.MustCompile(`^[\w.-]+$`)

func parseSMTP(bag juju.Bag) (*SMTPServer, error) {
	r := bagReader{bag: bag}
	s := SMTPServer{Host: r.text("host"), Security: strings.ToLower(r.text("transport_security")), SkipVerify: r.flag("skip_ssl_verify")}
	if !hostName.MatchString(s.Host) && net.ParseIP(s.Host) == nil {
		r.faultf("host is neither a name nor an address")
	}
	port, err := strconv.ParseUint(r.text("port"), 10, 16)
	if s.Port = int(port); err != nil || port == 0 {
		r.faultf("port is not from 1 to 65535")
	}
	if !slices.Contains([]string{"none", "starttls", "tls"}, s.Security) {
		r.faultf("transport_security is not none, starttls or tls")
	}
	if auth := strings.ToLower(r.text("auth_type")); auth == "plain" || auth != "none" && r.text("user") != "" {
		s.User, s.Password = r.text("user"), bag["password"]
		if s.User == "" || s.Password == "" && bag["password_id"] == "" {
			r.faultf("a login needs both user and password")
		}
		if s.Security == "none" {
			r.faultf("a login needs transport_security starttls or tls")
		}
	}
	if s.Sender = bareAddress(r.text("smtp_sender")); s.Sender == "" {
		r.faultf("smtp_sender is not set to a mail address")
	}
	for i, text := range r.list("recipients") {
		if address := bareAddress(text); address == "" {
			r.faultf("item %d of recipients is no mail address", i+1)
		} else if !slices.Contains(s.Recipients, address) {
			s.Recipients = append(s.Recipients, address)
		}
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return &s, nil
}

// bareAddress drops a display name. It returns "" for a text that is no address.
func bareAddress(text string) string {
	parsed, err := mail.ParseAddress(text)
	if err != nil {
		return ""
	}
	return parsed.Address
}
