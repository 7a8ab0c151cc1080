#compdef peon
# Completion for peon. In ~/.zshrc, after compinit: eval "$(peon completion zsh)"
_peon() {
	local -a candidates
	candidates=(${(f)"$("${words[1]}" complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#candidates )); then
		compadd -a candidates
	else
		_files
	fi
}
if [[ ${funcstack[1]} == _peon ]]; then
	_peon "$@"
else
	compdef _peon peon
fi
