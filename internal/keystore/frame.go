package keystore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"golang.org/x/crypto/cryptobyte"
)

// The frame is Lucene's codec header and footer.
const (
	// header is a magic number and the codec's name behind its length.
	header = "\x3f\xd7\x6c\x17" + "\x13opensearch.keystore"
	// footer is a magic number and the ID of the checksum that follows, CRC-32.
	footer       = "\xc0\x28\x93\xe8" + "\x00\x00\x00\x00"
	checksumSize = 8

	formatVersion = 4
	noPassword    = 0
	hasPassword   = 1
)

func frame(box []byte) []byte {
	data := binary.BigEndian.AppendUint32([]byte(header), formatVersion)
	data = append(data, noPassword)
	return appendFooter(appendField(data, box))
}

func appendFooter(data []byte) []byte {
	data = append(data, footer...)
	return binary.BigEndian.AppendUint64(data, uint64(crc32.ChecksumIEEE(data)))
}

func unframe(data []byte) ([]byte, error) {
	rest, ok := bytes.CutPrefix(data, []byte(header))
	in := cryptobyte.String(rest)
	var version uint32
	if !ok || !in.ReadUint32(&version) {
		return nil, corrupt("it does not start with a keystore header")
	}
	// The version comes before the checksum: another format may end differently,
	// and must not be taken for a damaged file that is free to overwrite.
	if version != formatVersion {
		return nil, fmt.Errorf("%w: version %d, where only %d is supported", ErrUnknownFormat, version, formatVersion)
	}

	var (
		protection uint8
		box, end   []byte
		checksum   uint64
	)
	if !in.ReadUint8(&protection) || !readField(&in, &box) || !in.ReadBytes(&end, len(footer)) || !in.ReadUint64(&checksum) {
		return nil, corrupt("it is cut short")
	}
	if string(end) != footer || !in.Empty() {
		return nil, corrupt("it does not end with a keystore footer")
	}
	if checksum != uint64(crc32.ChecksumIEEE(data[:len(data)-checksumSize])) {
		return nil, corrupt("its checksum does not match")
	}
	switch protection {
	case noPassword:
		return box, nil
	case hasPassword:
		return nil, ErrPassword
	default:
		return nil, corrupt("its password flag is neither set nor clear")
	}
}

// appendField appends value behind its 4-byte length.
func appendField(data, value []byte) []byte {
	data = binary.BigEndian.AppendUint32(data, uint32(len(value))) //nolint:gosec // Encode refuses a file over maxFileSize.
	return append(data, value...)
}

// readField reads what appendField wrote, without copying it.
func readField(in *cryptobyte.String, value *[]byte) bool {
	var length uint32
	return in.ReadUint32(&length) && in.ReadBytes(value, int(length))
}
