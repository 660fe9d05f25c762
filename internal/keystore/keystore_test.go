package keystore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sample() Entries {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	return Entries{
		Seed:                           []byte("0123456789abcdefghij"),
		"s3.client.default.secret_key": []byte("pässwörd-密码-🔑"),
		"gcs.client.A-1.credentials":   everyByte,
		"empty":                        {},
	}
}

// must returns value, for calls that fail only if the test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fileOf wraps any plaintext in a sound cipher and frame.
func fileOf(plaintext string) []byte { return frame(must(encrypt([]byte(plaintext)))) }

// patched overwrites part of a sound file and mends its checksum.
func patched(offset int, with string) []byte {
	data := must(Encode(sample()))
	copy(data[offset:], with)
	return appendFooter(data[:len(data)-len(footer)-checksumSize])
}

const (
	versionOffset = len(header)
	flagOffset    = versionOffset + 4
	bodyOffset    = flagOffset + 1
	saltOffset    = bodyOffset + 8
	huge          = "\xff\xff\xff\xff"
	one           = "\x00\x00\x00\x01"
	entryA        = "\x00\x01a" + "\x00\x00\x00\x06canary"
)

func TestEntriesSurviveARoundTrip(t *testing.T) {
	assert.Equal(t, sample(), must(Decode(must(Encode(sample())))))
}

func TestEncodeAddsARandomSeedToTheFileOnly(t *testing.T) {
	entries := Entries{"a": []byte("b")}
	first, second := must(Decode(must(Encode(entries)))), must(Decode(must(Encode(nil))))

	assert.Len(t, first[Seed], 20)
	assert.Len(t, second[Seed], 20)
	assert.NotEqual(t, first[Seed], second[Seed])
	assert.Equal(t, Entries{"a": []byte("b")}, entries)
}

func TestEncodeNeverRepeatsASalt(t *testing.T) {
	salt := func() []byte { return must(Encode(sample()))[saltOffset:][:saltSize] }
	first := salt()
	assert.NotEqual(t, first, salt())
}

func TestEncodeRefusesWhatANodeCouldNotUse(t *testing.T) {
	_, err := Encode(Entries{"a b": []byte("canary")})
	require.ErrorContains(t, err, `"a b"`)
	assert.NotContains(t, err.Error(), "canary")

	_, err = Encode(Entries{"a": make([]byte, maxFileSize)})
	assert.ErrorContains(t, err, "exceed 64 MiB")
}

func TestValidName(t *testing.T) {
	for _, name := range []string{"a", Seed, "AZ-az_09.", strings.Repeat("a", 65535)} {
		assert.NoError(t, ValidName(name))
	}
	for _, name := range []string{"", "a b", "a\n", "é", "a/b", "a\x00", "\xff", strings.Repeat("a", 65536)} {
		assert.Errorf(t, ValidName(name), "%.20q", name)
	}
}

func TestDecodedValuesAreIndependent(t *testing.T) {
	entries := must(Decode(must(Encode(sample()))))
	for _, value := range entries {
		_ = append(value, "long enough to reach the next value, whose name is between"...)
	}
	assert.Equal(t, sample(), entries)
}

func TestDecodeTellsFailuresApart(t *testing.T) {
	tests := []struct {
		name   string
		data   []byte
		want   error
		reason string
	}{
		{"older format", patched(versionOffset, "\x00\x00\x00\x03"), ErrUnknownFormat, "version 3"},
		{"newer format with another layout", []byte(header + "\x00\x00\x00\x05?"), ErrUnknownFormat, "version 5"},
		{"password", patched(flagOffset, "\x01"), ErrPassword, "password"},
		{"empty file", nil, ErrCorrupt, "header"},
		{"another kind of file", []byte("cluster.name: canary\n"), ErrCorrupt, "header"},
		{"bad password flag", patched(flagOffset, "\x02"), ErrCorrupt, "flag"},
		{"data after the footer", append(must(Encode(nil)), 0), ErrCorrupt, "footer"},
		{"huge body", patched(bodyOffset, huge), ErrCorrupt, "cut short"},
		{"huge salt", patched(bodyOffset+4, huge), ErrCorrupt, "lengths"},
		{"no nonce", frame(appendField(appendField(appendField(nil, make([]byte, saltSize)), nil), nil)), ErrCorrupt, "nonce"},
		{"changed salt", patched(saltOffset, "another salt"), ErrCorrupt, "decrypt"},
		{"no count", fileOf(""), ErrCorrupt, "count"},
		{"huge count", fileOf(huge + entryA), ErrCorrupt, "cut short"},
		{"huge value", fileOf(one + "\x00\x01a" + huge + "canary"), ErrCorrupt, "cut short"},
		{"bad name", fileOf(one + "\x00\x07canary!" + one + "v"), ErrCorrupt, "invalid name"},
		{"repeated name", fileOf("\x00\x00\x00\x02" + entryA + entryA), ErrCorrupt, "same name"},
		{"uncounted entry", fileOf(one + entryA + entryA), ErrCorrupt, "follows"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			entries, err := Decode(tt.data)
			runtime.ReadMemStats(&after)

			assert.Nil(t, entries)
			require.ErrorContains(t, err, tt.reason)
			assert.Equal(t, []error{tt.want}, kinds(err))
			assert.NotContains(t, err.Error(), "canary")
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), "bytes allocated")
		})
	}
}

func TestDecodeNoticesEveryCutAndChangedByte(t *testing.T) {
	data := must(Encode(sample()))
	for i := range data {
		_, err := Decode(data[:i])
		require.ErrorIs(t, err, ErrCorrupt, "cut at %d", i)

		changed := bytes.Clone(data)
		changed[i] ^= 1
		want := ErrCorrupt
		if versionOffset <= i && i < flagOffset {
			want = ErrUnknownFormat
		}
		_, err = Decode(changed)
		require.ErrorIs(t, err, want, "byte %d changed", i)
	}
}

func kinds(err error) []error {
	return slices.DeleteFunc([]error{ErrUnknownFormat, ErrPassword, ErrCorrupt}, func(kind error) bool {
		return !errors.Is(err, kind)
	})
}

// checkDecoded checks that an error is of one kind, and that entries which were
// accepted can be written back with nothing lost.
func checkDecoded(t *testing.T, entries Entries, err error) {
	t.Helper()
	if err != nil {
		require.Len(t, kinds(err), 1, "error: %v", err)
		return
	}
	plaintext, err := marshalEntries(entries)
	require.NoError(t, err)
	again, err := unmarshalEntries(plaintext)
	require.NoError(t, err)
	require.Equal(t, entries, again)
}

func FuzzDecode(f *testing.F) {
	f.Add(must(Encode(sample())))
	f.Add(patched(flagOffset, "\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := Decode(data)
		checkDecoded(t, entries, err)
	})
}

func FuzzBehindChecksum(f *testing.F) {
	f.Add(must(encrypt([]byte(one + entryA))))
	f.Add([]byte(one + "s" + one + "n" + one + "c"))
	f.Fuzz(func(t *testing.T, box []byte) {
		entries, err := Decode(frame(box))
		checkDecoded(t, entries, err)
	})
}

// FuzzBehindCipher calls the parser directly, as deriving a key for each input
// would make it a thousand times slower.
func FuzzBehindCipher(f *testing.F) {
	f.Add(must(marshalEntries(sample())))
	f.Add([]byte(huge + entryA))
	f.Fuzz(func(t *testing.T, plaintext []byte) {
		entries, err := unmarshalEntries(plaintext)
		checkDecoded(t, entries, err)
		if err == nil {
			require.Len(t, entries, int(binary.BigEndian.Uint32(plaintext)))
		}
	})
}
