package local

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const (
	microphoneUsers = `Software\Microsoft\Windows\CurrentVersion\CapabilityAccessManager\ConsentStore\microphone`
	outputDevices   = `Software\Microsoft\Windows\CurrentVersion\MMDevices\Audio\Render\`
	formFactor      = "{1da5d803-d492-4edd-8c23-e0c0ffee7f0e},0"
)

var coCreateInstance = windows.NewLazySystemDLL("ole32.dll").NewProc("CoCreateInstance")

// microphoneOpen reads the record behind the taskbar's microphone icon, where a use that goes on has no end time.
func (win32) microphoneOpen(context.Context) (bool, error) {
	for _, path := range []string{microphoneUsers, microphoneUsers + `\NonPackaged`} {
		users, err := registry.OpenKey(registry.CURRENT_USER, path, registry.READ)
		if err != nil {
			continue
		}
		names, _ := users.ReadSubKeyNames(0)
		users.Close()
		for _, name := range names {
			began, _ := registryNumber(registry.CURRENT_USER, path+`\`+name, "LastUsedTimeStart")
			if ended, err := registryNumber(registry.CURRENT_USER, path+`\`+name, "LastUsedTimeStop"); err == nil && began > 0 && ended == 0 {
				return true, nil
			}
		}
	}
	return false, nil
}

func (win32) onSpeakers(_ context.Context, chosen string) (bool, error) {
	if chosen != "" {
		return false, errChosenDevice
	}
	id, err := defaultOutput()
	if err != nil {
		return false, err
	}
	const speakers = 1
	form, err := registryNumber(registry.LOCAL_MACHINE, outputDevices+id[strings.LastIndex(id, ".")+1:]+`\Properties`, formFactor)
	return form == speakers, err
}

func registryNumber(root registry.Key, path, name string) (uint64, error) {
	key, err := registry.OpenKey(root, path, registry.QUERY_VALUE)
	if err != nil {
		return 0, err
	}
	defer key.Close()
	number, _, err := key.GetIntegerValue(name)
	return number, err
}

type comObject struct{ methods *[8]uintptr }

func (o *comObject) release() { _, _, _ = syscall.SyscallN(o.methods[2], uintptr(unsafe.Pointer(o))) }

func defaultOutput() (string, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := windows.CoInitializeEx(0, windows.COINIT_MULTITHREADED); err == nil || errors.Is(err, syscall.Errno(windows.S_FALSE)) {
		defer windows.CoUninitialize()
	}
	const getDefaultAudioEndpoint, getID, render, console = 4, 5, 0, 0
	enumeratorClass, _ := windows.GUIDFromString("{BCDE0395-E52F-467C-8E3D-C4579291692E}")
	enumeratorInterface, _ := windows.GUIDFromString("{A95664D2-9614-4F35-A746-DE8DB63617E6}")
	errNoDevice := errors.New("there is no default output device")

	var enumerator, device *comObject
	var id *uint16
	if result, _, _ := coCreateInstance.Call(uintptr(unsafe.Pointer(&enumeratorClass)), 0, windows.CLSCTX_INPROC_SERVER,
		uintptr(unsafe.Pointer(&enumeratorInterface)), uintptr(unsafe.Pointer(&enumerator))); result != 0 {
		return "", errNoDevice
	}
	defer enumerator.release()
	if result, _, _ := syscall.SyscallN(enumerator.methods[getDefaultAudioEndpoint], uintptr(unsafe.Pointer(enumerator)),
		render, console, uintptr(unsafe.Pointer(&device))); result != 0 {
		return "", errNoDevice
	}
	defer device.release()
	if result, _, _ := syscall.SyscallN(device.methods[getID], uintptr(unsafe.Pointer(device)), uintptr(unsafe.Pointer(&id))); result != 0 {
		return "", errNoDevice
	}
	defer windows.CoTaskMemFree(unsafe.Pointer(id))
	return windows.UTF16PtrToString(id), nil
}
