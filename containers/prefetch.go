package containers

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"

	"github.com/canonical/pebble/client"
)

// batchPuller is a Pebble that can read several files in one call.
type batchPuller interface {
	// PullAll gives nil for a file that does not exist, and leaves out any other
	// that it cannot read.
	PullAll(paths []string) (map[string][]byte, error)
}

var _ batchPuller = (*socketPebble)(nil)

// Prefetch reads, in one call, small files that the hook is going to need. It
// reports nothing: Read asks again for a file that did not come, and says why.
func (c *Container) Prefetch(files ...string) {
	pebble, ok := c.pebble.(batchPuller)
	unknown := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		_, known := c.contents[file]
		return known
	})
	if !ok || len(unknown) < 2 {
		return
	}
	contents, _ := pebble.PullAll(unknown)
	for file, content := range contents {
		known := result[[]byte]{value: content}
		if content == nil {
			known.err = wrap(fs.ErrNotExist, "read", file)
		}
		c.contents[file] = known
	}
}

// PullAll makes the call itself, because Pebble's client takes only one path.
func (p *socketPebble) PullAll(paths []string) (map[string][]byte, error) {
	response, err := p.api.Requester().Do(context.Background(), &client.RequestOptions{
		Type: client.RawRequest, Method: http.MethodGet, Path: "/v1/files",
		Query:   map[string][]string{"action": {"read"}, "path": paths},
		Headers: map[string]string{"Accept": "multipart/form-data"},
	})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// A connection serves the next call only once it has been read to the end.
	defer func() { _, _ = io.Copy(io.Discard, response.Body) }()
	_, params, err := mime.ParseMediaType(response.Headers.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	for parts := multipart.NewReader(response.Body, params["boundary"]); ; {
		part, err := parts.NextPart()
		if err != nil {
			return nil, err
		}
		if part.FormName() == "response" {
			return wholeFiles(contents, part)
		}
		// FileName would drop the folder.
		_, disposition, nameErr := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		content, readErr := io.ReadAll(part)
		if err := errors.Join(nameErr, readErr); err != nil {
			return nil, err
		}
		contents[disposition["filename"]] = content
	}
}

// wholeFiles keeps the files that the answer's last part confirms. Pebble sends
// what it has read of a file before it knows that the read will fail.
func wholeFiles(contents map[string][]byte, outcome io.Reader) (map[string][]byte, error) {
	var answer struct {
		Result []struct {
			Path  string `json:"path"`
			Error *struct {
				Kind string `json:"kind"`
			} `json:"error"`
		} `json:"result"`
	}
	if err := json.NewDecoder(outcome).Decode(&answer); err != nil {
		return nil, err
	}
	whole := map[string][]byte{}
	for _, file := range answer.Result {
		if content, sent := contents[file.Path]; sent && file.Error == nil {
			whole[file.Path] = content
		} else if file.Error != nil && file.Error.Kind == client.ErrorKindNotFound {
			whole[file.Path] = nil
		}
	}
	return whole, nil
}
