#include <algorithm>
#include <ostream>
#include <string_view>

#include "base/text.h"
#include "cli/manual/manual.h"

namespace flip::cli {
namespace {

constexpr const char* kBashScript = R"script(# Completion of flip for bash.
_flip() {
  local answer current=$2
  mapfile -t answer < <("${1/#\~\//$HOME/}" complete -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$current" 2> /dev/null)
  COMPREPLY=()
  case ${answer[0]-} in
    words)
      COMPREPLY=("${answer[@]:1}")
      COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
      ;;
    command*)
      if declare -F _command_offset > /dev/null; then
        _command_offset "${answer[0]#command }"
      elif ((COMP_CWORD == ${answer[0]#command })); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
      else
        compopt -o default
      fi
      ;;
    *) compopt -o default ;;
  esac
}
complete -F _flip flip
)script";

constexpr const char* kZshScript = R"script(#compdef flip
# Completion of flip for zsh.
_flip() {
  local -a answer candidates
  local program=${(Q)words[1]}
  answer=("${(@f)$(${program/#\~\//$HOME/} complete -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2> /dev/null)}")
  if [[ $answer[1] == command* ]]; then
    local skipped=${answer[1]#command }
    shift $skipped words
    (( CURRENT -= skipped ))
    _normal
    return
  fi
  compset -P 1 '--*='
  if [[ $answer[1] == words ]]; then
    candidates=("${(@)answer[2,-1]/$'\t'/:}")
    candidates=(${candidates%:})
    _describe flip candidates
  else
    _files
  fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _flip "$@"; else compdef _flip flip; fi
)script";

// Where a command line stands after its finished words.
struct Cursor {
  const Command* command = nullptr;
  const Parameter* awaited = nullptr;  // The option whose value comes next.
  size_t positionals = 0;
  bool takes_options = true;

  [[nodiscard]] const Parameter* NextPositional() const {
    const std::vector<Parameter>& all = command->positionals;
    if (positionals < all.size()) return &all[positionals];
    return !all.empty() && all.back().repeats ? &all.back() : nullptr;
  }

  [[nodiscard]] const Parameter* OptionWithValue(std::string_view flag) const {
    for (const Parameter& option : command->options) {
      if (!option.value.empty() && std::ranges::count(option.flags, flag) > 0) return &option;
    }
    return nullptr;
  }

  [[nodiscard]] bool IsOption(std::string_view word) const {
    return awaited == nullptr && takes_options && word.starts_with('-');
  }

  [[nodiscard]] bool StartsCommandLine(std::string_view word) const {
    const Parameter* next = NextPositional();
    return awaited == nullptr && !IsOption(word) && next != nullptr && next->is_command_line;
  }

  void Pass(const std::string& word) {
    const auto inner = std::ranges::find(command->commands, word, &Command::name);
    if (awaited != nullptr) {
      if (word != "=") awaited = nullptr;  // Bash makes three words of --format=json.
    } else if (IsOption(word)) {
      takes_options = word != "--";
      awaited = OptionWithValue(word);
    } else if (inner != command->commands.end()) {
      *this = {.command = &*inner};
    } else {
      ++positionals;
    }
  }
};

void Offer(const std::string& word, const std::string& description, std::string_view typed,
           std::ostream& out) {
  if (word.starts_with(typed)) out << word << '\t' << Printable(description) << '\n';
}

void OfferValues(const Parameter& parameter, std::string_view typed, std::ostream& out) {
  out << (parameter.choices.empty() ? "files\n" : "words\n");
  for (const std::string& choice : parameter.choices) Offer(choice, "", typed, out);
}

void OfferOptions(const Command& command, std::string_view typed, std::ostream& out) {
  out << "words\n";
  for (const Parameter& option : command.options) {
    for (const std::string& flag : option.flags) Offer(flag, option.description, typed, out);
  }
}

void OfferAt(Cursor cursor, std::string_view typed, std::ostream& out) {
  if (const size_t equals = typed.find('='); cursor.IsOption(typed) && equals != std::string_view::npos) {
    cursor.awaited = cursor.OptionWithValue(typed.substr(0, equals));
    if (cursor.awaited != nullptr) typed.remove_prefix(equals + 1);
  }
  const Parameter* positional = cursor.NextPositional();
  if (cursor.awaited != nullptr) {
    OfferValues(*cursor.awaited, typed, out);
  } else if (cursor.IsOption(typed) || (positional == nullptr && cursor.command->commands.empty())) {
    OfferOptions(*cursor.command, typed, out);
  } else if (positional != nullptr) {
    OfferValues(*positional, typed, out);
  } else {
    out << "words\n";
    for (const Command& inner : cursor.command->commands) Offer(inner.name, inner.description, typed, out);
  }
}

}  // namespace

void WriteCompletions(const Command& flip, std::span<const std::string> words, std::ostream& out) {
  Cursor cursor{.command = &flip};
  for (size_t index = 0; index < words.size(); ++index) {
    if (cursor.StartsCommandLine(words[index])) {
      out << "command " << index + 1 << '\n';
      return;
    }
    if (index + 1 < words.size()) {
      cursor.Pass(words[index]);
    } else {
      OfferAt(cursor, words[index], out);
    }
  }
}

const char* CompletionScript(const std::string& shell) { return shell == "zsh" ? kZshScript : kBashScript; }

}  // namespace flip::cli
