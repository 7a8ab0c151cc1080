package config

import (
	"regexp"
	"strings"
)

// MatchDir reports whether a path pattern covers dir, on a machine whose home folder is home.
// A pattern without wildcards covers that directory and everything below it.
func MatchDir(pattern, dir, home string) bool {
	if pattern == "" || dir == "" {
		return false
	}
	pattern, dir = forwardSlashes(pattern), forwardSlashes(dir)
	if pattern == "~" || strings.HasPrefix(pattern, "~/") {
		home = strings.TrimRight(forwardSlashes(home), "/")
		rest, inside := strings.CutPrefix(dir, home)
		if home == "" || !inside {
			return false
		}
		pattern, dir = pattern[1:], rest
	}
	// A folder may have brackets in its own name, so the literal reading always counts.
	pattern = strings.TrimRight(pattern, "/")
	return strings.HasPrefix(dir+"/", pattern+"/") || MatchGlob(pattern, dir)
}

// MatchGlob matches the whole of text against *, ? and [], where * also crosses slashes.
func MatchGlob(pattern, text string) bool {
	if !strings.ContainsAny(pattern, "*?[") {
		return pattern == text
	}
	var expression strings.Builder
	for rest := pattern; rest != ""; {
		wildcard := strings.IndexAny(rest, "*?[")
		if wildcard < 0 {
			expression.WriteString(regexp.QuoteMeta(rest))
			break
		}
		expression.WriteString(regexp.QuoteMeta(rest[:wildcard]))
		rest = rest[wildcard:]
		translated, length := translateWildcard(rest)
		expression.WriteString(translated)
		rest = rest[length:]
	}
	matched, _ := regexp.MatchString("(?s)^"+expression.String()+"$", text)
	return matched
}

func translateWildcard(s string) (expression string, length int) {
	switch end := strings.IndexByte(s, ']'); {
	case s[0] == '*':
		return ".*", 1
	case s[0] == '?':
		return ".", 1
	case end < 2:
		return `\[`, 1
	case s[1] == '!':
		return "[^" + regexp.QuoteMeta(s[2:end]) + "]", end + 1
	default:
		return "[" + regexp.QuoteMeta(s[1:end]) + "]", end + 1
	}
}

func forwardSlashes(path string) string { return strings.ReplaceAll(path, `\`, "/") }
