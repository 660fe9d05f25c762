package node

// Files are the declared files, by their paths in the config folder.
type Files map[string]File

// File describes a declared file, without its content.
type File struct {
	// By names the sources that declare it, or last did, and App their application.
	By  []string `json:"by"`
	App string   `json:"app"`
	// Digest is the SHA-256 of a Large file, which each unit takes from its own
	// manifests. That of another is keyed, and its content is in a secret.
	Digest string `json:"digest"`
	Large  bool   `json:"large,omitempty"`
	Size   int    `json:"size,omitempty"`
	// Dropped says that it stays only until nothing uses it.
	Dropped bool `json:"dropped,omitempty"`
	// InUse says that the cluster has been seen to use it since it was dropped.
	InUse bool `json:"in-use,omitempty"`
}

// Digests returns that of each file, by its path.
func (f Files) Digests() map[string]string {
	digests := make(map[string]string, len(f))
	for path, file := range f {
		digests[path] = file.Digest
	}
	return digests
}

// Written lists, by path, the declared files that are the charm's in one container.
// One is listed before it is first written.
type Written map[string]WrittenCopy

// FormatVersion implements stored.Format.
func (Written) FormatVersion() int { return 1 }

// WrittenCopy is what a file holds. It is zero while the file is being replaced.
type WrittenCopy struct {
	Digest string `json:"digest,omitempty"`
	Size   int64  `json:"size,omitempty"`
}
