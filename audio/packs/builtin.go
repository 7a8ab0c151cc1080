package packs

import (
	"embed"
	"maps"
	"path"
	"slices"
	"sync"
)

//go:generate go run ./internal/synth builtin

//go:embed builtin
var builtinFiles embed.FS

var builtin = sync.OnceValue(func() *Pack {
	data, _ := builtinFiles.ReadFile(path.Join(Builtin, manifestName))
	m, err := parseManifest(data)
	if err != nil {
		panic("the built-in pack is broken: " + err.Error())
	}
	p := m.build(Builtin, func(file string) string {
		if isImage(file) {
			return ""
		}
		return path.Join(Builtin, file)
	})
	for _, sounds := range append(slices.Collect(maps.Values(p.byCategory)), p.sounds) {
		for i := range sounds {
			sounds[i].embedded = true
		}
	}
	return p
})
