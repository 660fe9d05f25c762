package pebble

import "bytes"

// PullAll serves containers.Container.Prefetch. Each file counts as a call.
func (p *Pebble) PullAll(paths []string) (map[string][]byte, error) {
	contents := map[string][]byte{}
	for _, path := range paths {
		var content bytes.Buffer
		if p.Pull(path, &content) == nil {
			contents[path] = content.Bytes()
		}
	}
	return contents, nil
}
