package workloads

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// keepSuperseded is how long an entry outlives its last use once another has
// taken its place. A running container, or another checkout, may still need it.
const keepSuperseded = 24 * time.Hour

// An entry is a folder in the store, made once and then never changed.
type entry struct {
	name string
	// recipe holds all that decides the content, apart from needs.
	recipe string
	needs  []*entry
	// programs must be on this machine for build to work.
	programs []program
	// build fills dir, which does not exist yet.
	build func(ctx context.Context, s *store, dir string) error
}

func (e *entry) id() string {
	sum := sha256.New()
	fmt.Fprintln(sum, e.recipe)
	for _, need := range e.needs {
		fmt.Fprintln(sum, need.id())
	}
	return fmt.Sprintf("%s@%x", e.name, sum.Sum(nil)[:6])
}

// store keeps entries in <cache>/store, named for a digest of their recipes. A
// stamp beside an entry says that it is complete, and only then is it linked to.
type store struct {
	cache    string
	progress io.Writer
}

func (s *store) dir(e *entry) string {
	return filepath.Join(s.cache, "store", e.id())
}

func (s *store) stamp(e *entry) string {
	return s.dir(e) + ".done"
}

func (s *store) has(e *entry) bool {
	_, noStamp := os.Stat(s.stamp(e))
	_, noDir := os.Stat(s.dir(e))
	return noStamp == nil && noDir == nil
}

func (s *store) install(ctx context.Context, targets []target) error {
	if err := os.MkdirAll(filepath.Join(s.cache, "store"), 0o755); err != nil {
		return fmt.Errorf("cannot create the cache: %w", err)
	}
	if err := s.checkPrograms(targets); err != nil {
		return err
	}
	for _, t := range targets {
		for _, path := range slices.Sorted(maps.Keys(t.links)) {
			if err := s.ensure(ctx, t.links[path].entry); err != nil {
				return err
			}
			if err := s.publish(path, t.links[path]); err != nil {
				return fmt.Errorf("cannot install %s: %w", path, err)
			}
		}
	}
	return nil
}

// checkPrograms names all that is missing before anything is downloaded.
func (s *store) checkPrograms(targets []target) error {
	missing := map[string]error{}
	var visit func(*entry)
	visit = func(e *entry) {
		if s.has(e) {
			return
		}
		for _, p := range e.programs {
			if _, err := p.find(); err != nil {
				missing[p.title] = err
			}
		}
		for _, need := range e.needs {
			visit(need)
		}
	}
	for _, t := range targets {
		for _, l := range t.links {
			visit(l.entry)
		}
	}
	var all []error
	for _, title := range slices.Sorted(maps.Keys(missing)) {
		all = append(all, missing[title])
	}
	return errors.Join(all...)
}

func (s *store) ensure(ctx context.Context, e *entry) error {
	if s.has(e) {
		return os.Chtimes(s.stamp(e), time.Time{}, time.Now())
	}
	for _, need := range e.needs {
		if err := s.ensure(ctx, need); err != nil {
			return err
		}
	}
	if err := s.build(ctx, e); err != nil {
		return fmt.Errorf("cannot build %s: %w", e.name, err)
	}
	return nil
}

func (s *store) build(ctx context.Context, e *entry) error {
	lock, err := os.OpenFile(filepath.Join(s.cache, "store", ".lock"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := s.acquire(ctx, lock); err != nil {
		return err
	}
	if s.has(e) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(s.stamp(e)), os.RemoveAll(s.dir(e))); err != nil {
		return err
	}
	defer s.announce(e.name)()
	if err := e.build(ctx, s, s.dir(e)); err != nil {
		return errors.Join(err, os.RemoveAll(s.dir(e)))
	}
	return os.WriteFile(s.stamp(e), nil, 0o644)
}

func (s *store) acquire(ctx context.Context, lock *os.File) error {
	for waited := false; ; waited = true {
		if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		if !waited {
			fmt.Fprintln(s.progress, "Waiting for another build in", s.cache)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(100 * time.Millisecond):
		return nil
	}
}

// announce shows a step, with a dot every two seconds until the result is called.
func (s *store) announce(name string) (finish func()) {
	began := time.Now()
	fmt.Fprintf(s.progress, "Preparing %s .", name)
	stop := make(chan struct{})
	go func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(2 * time.Second):
				fmt.Fprint(s.progress, ".")
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		fmt.Fprintf(s.progress, " %.0f s\n", time.Since(began).Seconds())
	}
}

// publish points a path in the cache at a complete entry, in one step.
func (s *store) publish(name string, l link) error {
	path := filepath.Join(s.cache, name)
	dest, err := filepath.Rel(filepath.Dir(path), filepath.Join(s.dir(l.entry), l.path))
	if err != nil {
		return err
	}
	if current, _ := os.Readlink(path); current != dest {
		next := filepath.Join(filepath.Dir(path), fmt.Sprintf(".next-%d", os.Getpid()))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(next)); err != nil {
			return err
		}
		if err := os.Symlink(dest, next); err != nil {
			return err
		}
		if err := os.Rename(next, path); err != nil {
			return errors.Join(err, os.Remove(next))
		}
	}
	return s.prune(l.entry)
}

// prune removes long unused versions of an entry and of what it was built from.
func (s *store) prune(e *entry) error {
	stamps, err := fs.Glob(os.DirFS(filepath.Join(s.cache, "store")), e.name+"@*.done")
	if err != nil {
		return err
	}
	for _, name := range stamps {
		stamp := filepath.Join(s.cache, "store", name)
		info, err := os.Stat(stamp)
		if err != nil || stamp == s.stamp(e) || time.Since(info.ModTime()) < keepSuperseded {
			continue
		}
		if err := errors.Join(os.RemoveAll(stamp), os.RemoveAll(strings.TrimSuffix(stamp, ".done"))); err != nil {
			return err
		}
	}
	for _, need := range e.needs {
		if err := s.prune(need); err != nil {
			return err
		}
	}
	return nil
}
