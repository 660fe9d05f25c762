package workloads

import (
	"context"
	"fmt"
	"path/filepath"
	"syscall"
)

// requiredOpenFiles is the least that OpenSearch's bootstrap check accepts.
const requiredOpenFiles = 65535

type jdk struct {
	major   int
	version string
}

// entry is the JDK with the few libraries that a server needs beyond libc, and
// without the files that only building a runtime needs.
func (j jdk) entry() *entry {
	name := fmt.Sprintf("jdk-%d", j.major)
	packages := condaEntry(name+"-package", "--no-deps", "openjdk="+j.version, "libzlib=1.3.2", "libstdcxx=16.2.0", "libgcc=16.2.0")
	return &entry{
		name: name, recipe: sourceText(), needs: []*entry{packages},
		build: func(_ context.Context, s *store, dir string) error {
			t := &tree{root: dir, owner: official.uid}
			for _, part := range []string{"bin", "conf", "legal", "lib", "release"} {
				t.add("/"+part, filepath.Join(s.dir(packages), "lib/jvm", part))
			}
			t.vacate("/lib/src.zip")
			for _, library := range []string{"libz.so.1", "libstdc++.so.6", "libgcc_s.so.1"} {
				t.add("/lib/"+library, filepath.Join(s.dir(packages), "lib", library))
			}
			return t.err
		},
	}
}

// ChecksEnforced reports whether images built by this process make a failed
// bootstrap check stop a node. They cannot where the hard limit on open files is
// too low for any node to pass; there, each failure is a warning in the log.
func ChecksEnforced() bool {
	var limit syscall.Rlimit
	return syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Max >= requiredOpenFiles
}

func (img image) jvmOptions() string {
	checks := "# Apply production's bootstrap checks on loopback too.\n"
	if !ChecksEnforced() {
		checks += fmt.Sprintf("# Off, as the machine that built this image allows fewer than %d open files.\n#", requiredOpenFiles)
	}
	return checks + `-Dopensearch.enforce.bootstrap.checks=true

# Start fast, at some cost in peak speed.
-XX:TieredStopAtLevel=1
-XX:-AlwaysPreTouch
`
}
