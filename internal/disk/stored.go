package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Format is the version of every file that peon stores for itself.
const Format = 1

// ErrNewerFormat means that a later release wrote the file. The caller must leave it as it is.
var ErrNewerFormat = errors.New("written by a newer peon; upgrade peon to use it")

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Encode returns value as one line of JSON, without its line end, marked with the format version.
func Encode[T any](value T) ([]byte, error) {
	return json.Marshal(envelope[T]{Format, value})
}

// Decode reads what Encode wrote. With an error, the value is zero.
func Decode[T any](data []byte) (value T, err error) {
	var stored envelope[T]
	err = json.Unmarshal(data, &stored)
	switch {
	case stored.Format > Format:
		return value, fmt.Errorf("format %d was %w", stored.Format, ErrNewerFormat)
	case err != nil || stored.Format < 1 || !bytes.Contains(data, []byte(`"data"`)):
		return value, ErrDamaged
	}
	return stored.Data, nil
}

// Load reads a stored value. A missing file is the zero value.
func Load[T any](path string) (T, error) {
	var value T
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err != nil {
		return value, err
	}
	value, err = Decode[T](data)
	if errors.Is(err, ErrDamaged) {
		return value, Damaged(path)
	} else if err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// Save stores value in a private file. One that holds it already is left, so that works on a full disk.
func Save[T any](path string, value T) error {
	data, err := Encode(value)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if stored, _ := os.ReadFile(path); bytes.Equal(stored, data) && Mode(path, 0) == Private {
		return nil
	}
	return Write(path, data, Private)
}

// Update loads, changes and saves a stored value, safely beside other processes that do the same.
func Update[T any](path string, change func(*T) error) error {
	return Locked(path+".lock", func() error {
		value, err := Load[T](path)
		if err != nil {
			return err
		}
		if err := change(&value); err != nil {
			return err
		}
		return Save(path, value)
	})
}
