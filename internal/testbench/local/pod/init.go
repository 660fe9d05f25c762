package pod

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Any program that can start a container can also be its process 1, tests included.
func init() {
	if os.Getpid() != 1 || len(os.Args) != 1 || os.Args[0] != initName {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", initName, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serve is process 1 of a container. It starts the commands that the host asks
// for, which spares the host from entering namespaces: a Go program cannot, being
// threaded. It returns when the host's end of the control socket closes, by choice
// or by death, and the kernel then kills every process in the namespace.
func serve() error {
	// Commands inherit none of the descriptors that came through bubblewrap.
	if err := unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("cannot close inherited files: %w", err)
	}
	syscall.Umask(0o022)
	control, err := unixConn(controlFD)
	if err != nil {
		return err
	}
	// A signal that the host ignores, as under nohup, would stay ignored in every
	// command unless it is handled here.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT)
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	all := &children{waiting: map[int]chan<- int{}}
	go func() {
		for range deaths {
			all.reap()
		}
	}()

	for {
		oob := make([]byte, syscall.CmsgSpace(commandFDs*4))
		n, oobn, _, _, err := control.ReadMsgUnix(make([]byte, 1), oob)
		if errors.Is(err, io.EOF) || (err == nil && n == 0) {
			return nil
		}
		if err != nil {
			return err
		}
		messages, err := syscall.ParseSocketControlMessage(oob[:oobn])
		if err != nil || len(messages) != 1 {
			return errors.New("cannot read a command: no descriptors came with it")
		}
		fds, err := syscall.ParseUnixRights(&messages[0])
		if err != nil || len(fds) != commandFDs {
			return errors.New("cannot read a command: descriptors are missing")
		}
		go all.run(fds[0], fds[1:])
	}
}

// children tracks running commands. Its lock keeps a process from being reaped
// before it is recorded, and from being signalled after its ID is free.
type children struct {
	mu      sync.Mutex
	waiting map[int]chan<- int
}

// run serves one command's connection. Errors on it mean that the host has lost
// interest, and have nowhere to go.
func (c *children) run(connFD int, stdio []int) {
	closeStdio := sync.OnceFunc(func() {
		for _, fd := range stdio {
			_ = syscall.Close(fd)
		}
	})
	defer closeStdio()
	conn, err := unixConn(connFD)
	if err != nil {
		return
	}
	defer conn.Close()
	in, out := gob.NewDecoder(conn), gob.NewEncoder(conn)
	var req request
	if in.Decode(&req) != nil {
		return
	}
	code := make(chan int, 1)
	pid, err := c.start(req, stdio, code)
	closeStdio()
	if err != nil {
		_ = out.Encode(started{Error: err.Error()})
		return
	}
	_ = out.Encode(started{})
	go func() {
		var sig syscall.Signal
		for in.Decode(&sig) == nil {
			c.signal(pid, sig)
		}
	}()
	_ = out.Encode(exited{Code: <-code})
}

func (c *children) start(req request, stdio []int, code chan<- int) (int, error) {
	if info, err := os.Stat(req.Dir); err != nil || !info.IsDir() {
		return 0, fmt.Errorf("the container has no folder %s", req.Dir)
	}
	program, err := lookPath(req.Argv[0], req.Env)
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	pid, err := syscall.ForkExec(program, req.Argv, &syscall.ProcAttr{
		Dir:   req.Dir,
		Env:   req.Env,
		Files: []uintptr{uintptr(stdio[0]), uintptr(stdio[1]), uintptr(stdio[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true, Credential: req.User},
	})
	if err != nil {
		return 0, err
	}
	c.waiting[pid] = code
	return pid, nil
}

func (c *children) signal(pid int, sig syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, running := c.waiting[pid]; !running {
		return
	}
	if sig == syscall.SIGKILL {
		pid = -pid // A killed process cannot end its children.
	}
	_ = syscall.Kill(pid, sig)
}

// reap collects every process that has ended, orphans included.
func (c *children) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if err != nil || pid == 0 {
			return
		}
		code := status.ExitStatus()
		if status.Signaled() {
			code = signalCode(status.Signal())
		}
		if waiter, ok := c.waiting[pid]; ok {
			waiter <- code
			delete(c.waiting, pid)
		}
	}
}

// lookPath searches the command's own PATH, where exec.LookPath would search ours.
func lookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	isPath := func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }
	search := defaultPath
	if i := slices.IndexFunc(env, isPath); i >= 0 {
		search = env[i]
	}
	for _, dir := range filepath.SplitList(strings.TrimPrefix(search, "PATH=")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("no such program in %s", search)
}
