//go:build !linux

package process

func releaseCode() {}
