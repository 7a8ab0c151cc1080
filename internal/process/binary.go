package process

import "os"

// A Binary is the program file that a process was started from, as it was then.
type Binary struct {
	Path string
	info os.FileInfo
}

// OwnBinary notes this process's program file.
func OwnBinary() Binary {
	path, _ := os.Executable()
	info, _ := os.Stat(path)
	return Binary{path, info}
}

// Replaced reports whether another file now stands at the binary's path.
func (b Binary) Replaced() bool {
	now, err := os.Stat(b.Path)
	return err == nil && b.info != nil && (!os.SameFile(b.info, now) || !now.ModTime().Equal(b.info.ModTime()))
}
