package node

import "slices"

// Space is the room on a volume, in bytes. Both numbers are zero if that is unknown.
type Space struct {
	Path      string `json:"path"`
	Size      int64  `json:"size"`
	Available int64  `json:"available"`
}

// FullVolumes is what the watcher keeps in FullFile, since Pebble cannot measure a
// volume. The file exists only while one is full.
type FullVolumes []Space

// FormatVersion implements stored.Format.
func (FullVolumes) FormatVersion() int { return 1 }

// FullAmong picks the volumes with less than a hundredth left.
func FullAmong(volumes ...Space) FullVolumes {
	return slices.DeleteFunc(volumes, func(volume Space) bool { return volume.Available*100 >= volume.Size })
}
