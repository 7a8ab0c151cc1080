package agents

import (
	"regexp"
	"strings"
)

const (
	secretName  = `(?:secret|token|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret)[_-]?key|[_-](?:key|pass|pwd|pat|auth))`
	secretValue = `(?:\\?"[^"]*"?|'[^']*'?|[^\s"'&;]+)`
)

// Mask replaces the obvious secrets in text with ***: values of settings, flags and headers whose names promise one,
// passwords in URLs, private keys, and tokens of well-known shapes.
func Mask(text string) string {
	named := []string{"secret", "token", "pass", "credential", "key", "pwd", "_pat", "-pat", "auth"}
	// A pattern's first group is kept, and its second if it has one. Compiling a pattern takes longer than the rest
	// of the hook's parsing, so it waits until a sign and a hint are both in the text.
	secrets := []struct {
		sign    string
		hints   []string
		pattern string
	}{
		{"-----", []string{"private key"}, `(?s)()-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$)`},
		{"@", []string{"://"}, `(://[^\s/:@]*:)[^\s/]+(@)`},
		{"@", []string{"://"}, `(https?://)[\w-]{20,}(@)`},
		{":", []string{"authorization"}, `(?i)(authorization["']?:\s*["']?(?:(?:bearer|basic|token|bot|digest)\s+)?)[^\s"']+`},
		{":", []string{"cookie"}, `(?i)(cookie:\s*)[^\s"'=]+=[^"'\n]+`},
		{" ", []string{"bearer"}, `(?i)(\bbearer\s+)[\w.~+/=-]{12,}`},
		{"=", named, `(?i)(` + secretName + `(?:[_-][\w-]*)?["']?\s*=\s*)` + secretValue},
		{":", named, `(?i)(` + secretName + `\\?["']?:\s*)(?:\\?"[^"]*"?|'[^']*'?|[^\s"',]{6,})`},
		{"--", named, `(?i)((?:^|\s)--[\w-]*` + secretName + `\s+)(?:"[^"]*"?|'[^']*'?|[^\s-]\S*)`},
		{"_", []string{"secret_access_key", "_authtoken"}, `(?i)((?:secret_access_key|_authtoken)\s+)\S+`},
		{":", []string{"curl"}, `(\bcurl\b[^|;&]*\s(?:-u\s*|--user[\s=])["']?[^\s:]*:)[^\s"']+`},
		{" -p", []string{"mysql", "mariadb"}, `(\b(?:mysql|mariadb)[^|;&]*?\s-p)` + secretValue},
		{" -p", []string{"sshpass", "login"}, `(\b(?:sshpass|login)\b[^|;&]*?\s-p\s*)` + secretValue},
		{" -a", []string{"redis-cli"}, `(\bredis-cli\b[^|;&]*?\s-a\s*)` + secretValue},
		{"-", []string{"sk-", "glpat-", "xox", "pypi-"}, `()\b(?:sk|glpat|xox[a-z]|pypi)-[\w-]{16,}`},
		{"_", []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "_live_", "k_test_", "npm_", "hf_", "tk_"},
			`()\b(?:(?:gh[pousr]|[sr]k_(?:live|test)|npm|hf|tk)_[A-Za-z0-9]{16,}|github_pat_\w{16,})`},
		{"", []string{"akia", "aiza"}, `()\b(?:AKIA[A-Z0-9]{16}|AIza[\w-]{30,})`},
		{"ASIA", []string{"asia"}, `()\bASIA[A-Z0-9]{16}`},
		{".", []string{"eyj"}, `()\beyJ[\w-]{8,}\.[\w.-]{8,}`},
		{"/", []string{"hooks.slack.com", "/api/webhooks/"}, `(hooks\.slack\.com/services/|/api/webhooks/)[\w/-]+`},
	}
	lower := strings.ToLower(text)
	for _, secret := range secrets {
		if strings.Contains(text, secret.sign) && containsAny(lower, secret.hints...) {
			text = regexp.MustCompile(secret.pattern).ReplaceAllString(text, "${1}***${2}")
		}
	}
	return text
}
