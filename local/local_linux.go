package local

import "os/exec"

func newScreen(onClick func(string)) screen { return &busScreen{onClick: onClick} }

func hideConsole(*exec.Cmd) {}
