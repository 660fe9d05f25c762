package pod

import (
	"net"
	"os"
	"syscall"
)

// The host runs a command by sending one packet on the control socket. The packet
// carries four descriptors: a new connection, and the command's standard input,
// output and error. On that connection, in gob, the host sends a request and then
// any number of signals; process 1 answers with started and then exited.
type (
	request struct {
		Argv, Env []string
		Dir       string
		User      *syscall.Credential
	}
	started struct{ Error string }
	exited  struct{ Code int }
)

const (
	initName     = "pod-init"
	controlFD    = 3
	executableFD = 4
	commandFDs   = 4
)

// socketPair returns a connection and the file of its other end.
func socketPair(kind int) (*net.UnixConn, *os.File, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, kind|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := unixConn(fds[0])
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// unixConn takes over the descriptor of a Unix socket.
func unixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, syscall.EAFNOSUPPORT
	}
	return unix, nil
}
