package local

import "os/exec"

func newScreen(onClick func(string)) screen { return &macScreen{overlays: popups{onClick: onClick}} }

func hideConsole(*exec.Cmd) {}
