package node

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The values of the profile option.
const (
	Testing    = "testing"
	Production = "production"
)

const (
	minHeapMiB     = 256
	testingHeapMiB = 1 << 10
	// Above this, the JVM gives up compressed pointers.
	productionHeapMiB = 31 << 10
)

// Heap is the operator's choice of heap.
type Heap struct {
	Profile string `json:"profile,omitempty"`
	// MiB overrides the profile if set.
	MiB int64 `json:"mib,omitempty"`
}

// Size returns the heap in MiB for a container with that many bytes of memory,
// or zero if that is unknown. An override that no longer fits is passed over.
func (h Heap) Size(memory int64) int64 {
	if h.MiB > 0 && fits(h.MiB, memory) {
		return h.MiB
	}
	if memory == 0 {
		return testingHeapMiB
	}
	ceiling := int64(testingHeapMiB)
	if h.Profile == Production {
		ceiling = productionHeapMiB
	}
	return max(minHeapMiB, min(ceiling, memory>>21))
}

// fits leaves a fifth of the memory to the rest of the JVM.
func fits(heapMiB, memory int64) bool {
	return memory == 0 || heapMiB <= (memory>>20)*4/5
}

// ParseHeapSize reads the heap_size option as MiB. Empty gives zero.
func ParseHeapSize(text string, memory int64) (int64, error) {
	if text = strings.TrimSpace(text); text == "" {
		return 0, nil
	}
	match := regexp.MustCompile(`^(\d{1,9}(?:\.\d+)?) ?([mg])(?:i?b?)$`).FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size: use a number with m or g, such as 512m", text)
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	if match[2] == "g" {
		size *= 1024
	}
	switch mib := int64(size); {
	case mib < minHeapMiB:
		return 0, fmt.Errorf("%s is too small: use at least %dm", text, minHeapMiB)
	case !fits(mib, memory):
		return 0, fmt.Errorf("%s is over 80%% of the container's %d MiB: lower it, or raise the mem constraint", text, memory>>20)
	default:
		return mib, nil
	}
}
