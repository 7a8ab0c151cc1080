// Package version names this build.
package version

// Number is the release this binary belongs to. Release builds set it with -ldflags -X.
var Number = "0.1.0"
