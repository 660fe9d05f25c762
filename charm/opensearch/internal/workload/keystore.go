package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/containers"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/keystore"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

const keystoreFile = "opensearch.keystore"

// writeKeystore edits the file directly, which takes milliseconds where each call
// of the tool starts a JVM. Entries that are not owned are somebody else's and
// stay, unless the node has refused to boot with them.
func (k *Keystore) writeKeystore(ctx context.Context, owned, wanted node.Secrets, values map[string][]byte) error {
	unwanted := func(key string) bool {
		_, ours := owned.Entries[key]
		_, stays := wanted.Entries[key]
		fatal := slices.Contains(node.UnknownSecrets(k.Node.Process.Failure.Reason), key)
		if fatal && !ours {
			k.Juju.Logf(juju.Warning, "removing keystore entry %s, which no loaded plugin declares and which stops the node from starting", key)
		}
		return !stays && (ours || fatal)
	}

	file := k.Node.configFile(keystoreFile, nil)
	// Decoding derives a key, which would take more time than all else in an idle hook.
	if known := owned.Keystore; known != "" && known == k.keystoreDigest() && maps.Equal(owned.Entries, wanted.Entries) && k.Node.Process.Failure.Run == "" {
		return nil
	}
	current := keystore.Entries{}
	data, err := k.container.Read(file.Path)
	if err == nil {
		current, err = keystore.Decode(data)
	}
	switch {
	case errors.Is(err, keystore.ErrUnknownFormat):
		return k.writeKeystoreByTool(ctx, owned, wanted, values, unwanted)
	case errors.Is(err, keystore.ErrPassword):
		return juju.Blocked("%s has a password, so the node cannot start: remove the file", file.Path)
	case errors.Is(err, keystore.ErrCorrupt):
		k.Juju.Logf(juju.Warning, "replacing %s, with which the node could not start: %v", file.Path, err)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}

	next := keystore.Entries{}
	maps.Copy(next, current)
	maps.DeleteFunc(next, func(key string, _ []byte) bool { return unwanted(key) })
	maps.Copy(next, values)
	if err == nil && maps.EqualFunc(current, next, bytes.Equal) {
		// The tool, run as root, leaves a file that the node cannot read.
		if info, err := k.container.Stat(file.Path); err != nil || info.Owner == k.Node.Image.Owner && info.Mode&0o007 == 0 {
			return err
		}
	}
	if file.Content, err = keystore.Encode(next); err != nil {
		return fmt.Errorf("cannot make the keystore: %w", err)
	}
	return k.container.Write(file)
}

// keystoreDigest changes with the keystore's bytes, owner and mode. It is "" if
// the file cannot be read.
func (k *Keystore) keystoreDigest() string {
	file := k.Node.configFile(keystoreFile, nil).Path
	data, readErr := k.container.Read(file)
	info, statErr := k.container.Stat(file)
	if readErr != nil || statErr != nil {
		return ""
	}
	return k.Unit.Authority.Digest(string(data), fmt.Sprint(info.Owner, info.Mode))
}

// writeKeystoreByTool serves a format that we do not know. The tool cannot show
// values, so the digests that were recorded decide what to write.
func (k *Keystore) writeKeystoreByTool(ctx context.Context, owned, wanted node.Secrets, values map[string][]byte, unwanted func(string) bool) error {
	if maps.Equal(owned.Entries, wanted.Entries) && len(node.UnknownSecrets(k.Node.Process.Failure.Reason)) == 0 {
		return nil
	}
	if err := k.Files.writeHelper(); err != nil {
		return err
	}
	tool := func(args ...string) ([]byte, error) {
		return k.container.Exec(ctx, containers.Command{Args: append([]string{node.Helper, helper.Run, "opensearch-keystore"}, args...)})
	}
	listed, err := tool("list")
	if err != nil {
		return err
	}
	if remove := slices.DeleteFunc(strings.Fields(string(listed)), func(key string) bool { return !unwanted(key) }); len(remove) > 0 {
		if _, err := tool(append([]string{"remove", "--"}, remove...)...); err != nil {
			return err
		}
	}

	const scratch = "charm/entries"
	var add []string
	for i, key := range slices.Sorted(maps.Keys(values)) {
		if owned.Entries[key].Digest == wanted.Entries[key].Digest {
			continue
		}
		file := k.Node.configFile(fmt.Sprintf("%s/%d", scratch, i), values[key])
		if err = errors.Join(err, k.container.Write(file)); err == nil {
			add = append(add, key, file.Path)
		}
	}
	if err == nil && len(add) > 0 {
		_, err = tool(append([]string{"add-file", "--force", "--"}, add...)...)
	}
	return errors.Join(err, k.container.Remove(k.Node.configFile(scratch, nil).Path))
}
