# type_into.zsh FOLDER LINE...: types each line, tabs included, into a zsh that has FOLDER's completions, and
# prints what it has become.
zmodload zsh/zpty
export FOLDER=$1 TERM=dumb
shift
zpty shell zsh -f -i
zpty -w shell 'fpath=($FOLDER $fpath); autoload compinit; compinit -D -u; bindkey -e
show() { print -r -- $=BUFFER >> typed; BUFFER=""; print "sho""wn" }; zle -N show; bindkey "^T" show; print rea""dy'
zpty -r shell output '*ready*'
for line; do
  zpty -w -n shell $line$'\C-t'
  zpty -r shell output '*shown*'
done
zpty -d shell
sed 's|/$||' typed
