package local

import (
	"sync"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

// ProbeTime is how long the probes are worth waiting for before an alert. Asking a terminal for its tab is slow.
const ProbeTime = 400 * time.Millisecond

func here() desktop { return mac{audio: audioProperty} }

type propertyAddress struct{ selector, scope, element uint32 }

type propertyGetter func(object uint32, address *propertyAddress, qualifierSize uint32, qualifier unsafe.Pointer, size *uint32, data unsafe.Pointer) int32

var loadCoreAudio = sync.OnceValue(func() (get propertyGetter) {
	if library, err := purego.Dlopen("/System/Library/Frameworks/CoreAudio.framework/CoreAudio", purego.RTLD_LAZY); err == nil {
		purego.RegisterLibFunc(&get, library, "AudioObjectGetPropertyData")
	}
	return get
})

func audioProperty(object uint32, selector, scope string) []uint32 {
	get, words := loadCoreAudio(), make([]uint32, 512)
	size := uint32(4 * len(words))
	if selector[3] != '#' { // not a list
		size = 4
	}
	if get == nil || get(object, &propertyAddress{selector: fourCC(selector), scope: fourCC(scope)}, 0, nil, &size, unsafe.Pointer(&words[0])) != 0 {
		return nil
	}
	return words[:size/4]
}
