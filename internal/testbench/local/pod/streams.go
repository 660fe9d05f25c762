package pod

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"time"

	"golang.org/x/sys/unix"
)

// streams turns a command's readers and writers into files, with pipes where needed.
type streams struct {
	theirs []*os.File // Opened here for the command.
	input  *os.File
	copies []outputCopy
}

type outputCopy struct {
	pipe *os.File
	done <-chan error
}

func (s *streams) open(stdin io.Reader, stdout, stderr io.Writer) (files [3]*os.File, err error) {
	if files[0], err = s.reader(stdin); err != nil {
		return files, err
	}
	if files[1], err = s.writer(stdout); err != nil {
		return files, err
	}
	if reflect.ValueOf(stdout).Comparable() && stdout == stderr {
		files[2] = files[1]
		return files, nil
	}
	files[2], err = s.writer(stderr)
	return files, err
}

func (s *streams) null() (*os.File, error) {
	file, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	s.theirs = append(s.theirs, file)
	return file, nil
}

func (s *streams) reader(source io.Reader) (*os.File, error) {
	if source == nil {
		return s.null()
	}
	if file, ok := source.(*os.File); ok {
		return file, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs, s.input = append(s.theirs, r), w
	go func() {
		defer w.Close()
		_, _ = io.Copy(w, source) // A command need not read its input.
	}()
	return r, nil
}

func (s *streams) writer(sink io.Writer) (*os.File, error) {
	if sink == nil {
		return s.null()
	}
	if file, ok := sink.(*os.File); ok {
		return file, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	s.theirs, s.copies = append(s.theirs, w), append(s.copies, outputCopy{pipe: r, done: done})
	go func() {
		defer r.Close()
		done <- copyOutput(sink, r)
	}()
	return w, nil
}

// copyOutput copies to the end of the pipe or, once its deadline has passed, to
// the end of what it holds: a process left behind may keep it open for ever.
func copyOutput(sink io.Writer, pipe *os.File) error {
	if _, err := io.Copy(sink, pipe); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	if err := pipe.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	held, err := unix.IoctlGetUint32(int(pipe.Fd()), unix.TIOCINQ)
	if err != nil {
		return err
	}
	_, err = io.CopyN(sink, pipe, int64(held))
	return err
}

// handedOver closes our copies of the command's ends, so that its exit closes the pipes.
func (s *streams) handedOver() {
	for _, file := range s.theirs {
		file.Close()
	}
	s.theirs = nil
}

// finish delivers the output that has been written so far, and stops copying.
func (s *streams) finish() error {
	if s.input != nil {
		s.input.Close()
	}
	var failures []error
	for _, output := range s.copies {
		_ = output.pipe.SetReadDeadline(time.Now()) // This fails only when the copy has ended.
		if err := <-output.done; err != nil {
			failures = append(failures, fmt.Errorf("cannot copy a command's output: %w", err))
		}
	}
	s.copies = nil
	return errors.Join(failures...)
}
