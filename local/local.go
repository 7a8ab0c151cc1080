// Package local is this desktop: banners, speech, presence, windows, and starting at login.
//
// Nothing here polls, and nothing is started before it is needed. A probe that returns an error does not know, and
// its caller should let the alert through. Text reaches other programs as data, never inside a script.
//
// Files named macos_* and windows_* build everywhere, so that they are tested everywhere, and so that WSL can use
// them. Only what needs a system's own libraries is in a file for that system alone.
package local
