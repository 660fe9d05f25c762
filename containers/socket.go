package containers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/canonical/pebble/client"
	"go.yaml.in/yaml/v3"
)

const (
	// stallTimeout ends a call on which nothing moves.
	stallTimeout = time.Minute
	// changeTimeout ends the wait for a service to start or stop.
	changeTimeout = 5 * time.Minute
)

// Dial returns the Pebble that listens on a unix socket. It connects when used.
func Dial(socket string) (Pebble, error) {
	api, err := client.New(&client.Config{Socket: socket})
	if err != nil {
		return nil, fmt.Errorf("cannot set up Pebble's client: %w", err)
	}
	p := &socketPebble{socket: socket, api: api}
	transport := api.Requester().Transport()
	transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dial(ctx) }
	transport.Dial = func(_, _ string) (net.Conn, error) { return p.dial(context.Background()) } //nolint:staticcheck // The client's websockets use it.
	return p, nil
}

type socketPebble struct {
	socket string
	api    *client.Client
}

func (p *socketPebble) dial(ctx context.Context) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "unix", p.socket)
	if err != nil {
		return nil, err
	}
	return stallConn{conn}, nil
}

// stallConn gives Pebble's client the time limit that it lacks.
type stallConn struct{ net.Conn }

func (c stallConn) Read(b []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(b)
}

func (c stallConn) Write(b []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(b)
}

// wrap names what failed, and gives the error a cause that callers can test.
func wrap(err error, verb, object string) error {
	if err == nil {
		return nil
	}
	if answer, ok := errors.AsType[*client.Error](err); ok && (answer.Kind == client.ErrorKindNotFound || answer.StatusCode == http.StatusNotFound) {
		err = fs.ErrNotExist
	} else if lost, ok := errors.AsType[client.ConnectionError](err); ok {
		err = fmt.Errorf("%w: %s", ErrUnreachable, lost.Unwrap().Error())
	}
	return fmt.Errorf("cannot %s %s: %w", verb, object, err)
}

// Ping only connects, because the client would retry a call for five seconds.
func (p *socketPebble) Ping() error {
	conn, err := p.dial(context.Background())
	if err != nil {
		return fmt.Errorf("%w: %s", ErrUnreachable, err.Error())
	}
	return conn.Close()
}

func (p *socketPebble) Stat(path string) (FileInfo, error) {
	infos, err := p.list(&client.ListFilesOptions{Path: path, Itself: true})
	if err != nil {
		return FileInfo{}, err
	}
	if len(infos) != 1 {
		return FileInfo{}, wrap(fs.ErrNotExist, "find", path)
	}
	return infos[0], nil
}

func (p *socketPebble) List(dir string) ([]FileInfo, error) {
	return p.list(&client.ListFilesOptions{Path: dir})
}

func (p *socketPebble) list(options *client.ListFilesOptions) ([]FileInfo, error) {
	files, err := p.api.ListFiles(options)
	infos := make([]FileInfo, len(files))
	for i, file := range files {
		infos[i] = FileInfo{Name: file.Name(), Size: file.Size(), Mode: file.Mode(), ModTime: file.ModTime()}
		if file.UserID() != nil && file.GroupID() != nil {
			infos[i].Owner = Owner{UID: *file.UserID(), GID: *file.GroupID()}
		}
	}
	return infos, wrap(err, "list", options.Path)
}

func (p *socketPebble) Pull(path string, to io.Writer) error {
	return wrap(p.api.Pull(&client.PullOptions{Path: path, Target: to}), "read", path)
}

func (p *socketPebble) Push(path string, from io.Reader, owner *Owner, mode fs.FileMode) error {
	options := &client.PushOptions{Path: path, Source: from, MakeDirs: true, Permissions: mode}
	options.UserID, options.GroupID = owner.ids()
	return wrap(p.api.Push(options), "write", path)
}

func (p *socketPebble) MakeDir(path string, owner *Owner, mode fs.FileMode) error {
	options := &client.MakeDirOptions{Path: path, MakeParents: true, Permissions: mode}
	options.UserID, options.GroupID = owner.ids()
	return wrap(p.api.MakeDir(options), "create", path)
}

func (o *Owner) ids() (uid, gid *int) {
	if o == nil {
		return nil, nil
	}
	return &o.UID, &o.GID
}

func (p *socketPebble) Remove(path string) error {
	return wrap(p.api.RemovePath(&client.RemovePathOptions{Path: path, Recursive: true}), "remove", path)
}

func (p *socketPebble) Plan() (Layer, error) {
	var plan Layer
	text, err := p.api.PlanBytes(&client.PlanOptions{})
	if err == nil {
		err = yaml.Unmarshal(text, &plan)
	}
	return plan, wrap(err, "read", "Pebble's plan")
}

// replacing is an entry of a layer that takes the place of any earlier one.
type replacing[T any] struct {
	Override string `yaml:"override"`
	Entry    T      `yaml:",inline"`
}

func replaceAll[T any](entries map[string]T) map[string]replacing[T] {
	all := make(map[string]replacing[T], len(entries))
	for name, entry := range entries {
		all[name] = replacing[T]{Override: "replace", Entry: entry}
	}
	return all
}

func (p *socketPebble) AddLayer(label string, layer Layer) error {
	text, err := yaml.Marshal(struct {
		Services   map[string]replacing[Service]   `yaml:"services,omitempty"`
		Checks     map[string]replacing[Check]     `yaml:"checks,omitempty"`
		LogTargets map[string]replacing[LogTarget] `yaml:"log-targets,omitempty"`
	}{replaceAll(layer.Services), replaceAll(layer.Checks), replaceAll(layer.LogTargets)})
	if err == nil {
		err = p.api.AddLayer(&client.AddLayerOptions{Label: label, Combine: true, LayerData: text})
	}
	return wrap(err, "add layer", label)
}

func (p *socketPebble) Services() (map[string]ServiceState, error) {
	services, err := p.api.Services(&client.ServicesOptions{})
	states := make(map[string]ServiceState, len(services))
	for _, service := range services {
		states[service.Name] = ServiceState(service.Current)
	}
	return states, wrap(err, "list", "services")
}

func (p *socketPebble) CheckUp(check string) (bool, error) {
	checks, err := p.api.Checks(&client.ChecksOptions{Names: []string{check}})
	return len(checks) == 1 && checks[0].Status == client.CheckStatusUp, wrap(err, "read check", check)
}

func (p *socketPebble) Start(service string) error {
	return wrap(p.change(p.api.Start, service), "start", service)
}

func (p *socketPebble) Stop(service string) error {
	return wrap(p.change(p.api.Stop, service), "stop", service)
}

func (p *socketPebble) Restart(service string) error {
	return wrap(p.change(p.api.Restart, service), "restart", service)
}

func (p *socketPebble) Replan() error {
	return wrap(p.change(p.api.Replan), "start", "services")
}

func (p *socketPebble) change(begin func(*client.ServiceOptions) (string, error), services ...string) error {
	id, err := begin(&client.ServiceOptions{Names: services})
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(changeTimeout); ; {
		change, err := p.api.WaitChange(id, &client.WaitChangeOptions{Timeout: stallTimeout / 2})
		var answer *client.Error
		switch {
		case errors.As(err, &answer) && answer.StatusCode == http.StatusGatewayTimeout && time.Now().Before(deadline):
			continue
		case err != nil:
			return err
		case change.Err != "":
			return errors.New(change.Err)
		}
		return nil
	}
}

func (p *socketPebble) Exec(ctx context.Context, command Command) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, wrap(err, "run", command.Args[0])
	}
	var stdout, stderr bytes.Buffer
	options := &client.ExecOptions{
		Command: command.Args, Environment: command.Env, Timeout: stallTimeout - 5*time.Second,
		Stdin: bytes.NewReader(command.Stdin), Stdout: &stdout, Stderr: &stderr,
	}
	if deadline, ok := ctx.Deadline(); ok {
		options.Timeout = max(time.Millisecond, min(options.Timeout, time.Until(deadline)))
	}
	options.UserID, options.GroupID = command.Owner.ids()
	process, err := p.api.Exec(options)
	if err != nil {
		return nil, wrap(err, "run", command.Args[0])
	}
	if err := process.Wait(); err != nil {
		return nil, fmt.Errorf("%w: %s", wrap(err, "run", command.Args[0]), strings.TrimSpace(stderr.String()))
	}
	return stdout.Bytes(), nil
}

func (p *socketPebble) Notify(key string) error {
	_, err := p.api.Notify(&client.NotifyOptions{Type: client.CustomNotice, Key: key})
	return wrap(err, "post notice", key)
}
