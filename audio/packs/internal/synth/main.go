// Command synth writes the built-in pack into the folder that it is given.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"peon/internal/disk"
	"peon/internal/event"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: synth DIR")
	}
	for name, data := range files() {
		if err := disk.Write(filepath.Join(os.Args[1], name), data, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func files() map[string][]byte {
	type object = map[string]any
	files, sounds := map[string][]byte{}, map[event.Category][]object{}
	for _, tune := range tunes {
		file := "sounds/" + tune.name + ".wav"
		files[file] = tune.render().WAV()
		sounds[tune.category] = append(sounds[tune.category], object{"file": file, "label": tune.label})
	}
	categories := map[event.Category]object{}
	for category, list := range sounds {
		categories[category] = object{"sounds": list}
	}
	manifest, _ := json.MarshalIndent(object{
		"cesp_version": "1.0", "name": "builtin", "display_name": "Built-in chimes", "version": "1.0.0",
		"license": "MIT", "categories": categories,
	}, "", "  ")
	files["openpeon.json"] = append(manifest, '\n')
	return files
}
