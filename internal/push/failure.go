package push

import (
	"errors"
	"strings"
)

// passingMark begins, on the link, the text of a failure that may pass.
const passingMark = "for now: "

type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// Passing marks a failure as one that is worth another try soon.
func Passing(err error) error { return passing{err} }

// MayPass reports whether a failure is of that kind, as opposed to one that lasts until someone changes the settings.
func MayPass(err error) bool {
	_, marked := errors.AsType[passing](err)
	return marked
}

// ForWire returns a failure whose text alone says whether it may pass.
func ForWire(err error) error {
	if MayPass(err) {
		return errors.New(passingMark + err.Error())
	}
	return err
}

// FromWire is the inverse of ForWire.
func FromWire(err error) error {
	if err == nil {
		return nil
	}
	if text, marked := strings.CutPrefix(err.Error(), passingMark); marked {
		return Passing(errors.New(text))
	}
	return err
}
