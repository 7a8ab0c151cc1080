package disk

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// ErrDamaged means that a file is not as peon wrote it.
var ErrDamaged = errors.New("damaged")

// Damaged returns ErrDamaged for the file at path, with the next step.
func Damaged(path string) error {
	return fmt.Errorf(`%s is %w; restore it from a backup, or delete it ("peon doctor" says what that takes)`, path, ErrDamaged)
}

// AsideSuffix ends the name under which a damaged file is kept.
const AsideSuffix = ".damaged"

// SetAside keeps what a damaged file holds under another name, in place of any that was kept before, and leaves the file
// for its owner to replace. It needs no room on the disk where there are hard links.
func SetAside(path string) error {
	aside, now := path+AsideSuffix, time.Now()
	os.Remove(aside)
	if os.Link(Resolve(path), aside) == nil {
		return os.Chtimes(aside, now, now)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return Write(aside, content, Private)
}

// Salvage is Load for a file that peon can do without. A damaged one is set aside, and is then missing.
func Salvage[T any](path string) (T, error) {
	value, err := Load[T](path)
	if !errors.Is(err, ErrDamaged) {
		return value, err
	}
	err = Locked(path+".lock", func() error {
		value, err = Load[T](path) // another process may have rebuilt it
		if !errors.Is(err, ErrDamaged) {
			return err
		}
		_ = SetAside(path) // the copy is only for the curious
		return os.Remove(path)
	})
	return value, err
}

// UpdateSalvaged is Update for such a file.
func UpdateSalvaged[T any](path string, change func(*T) error) error {
	if _, err := Salvage[T](path); err != nil {
		return err
	}
	return Update(path, change)
}
