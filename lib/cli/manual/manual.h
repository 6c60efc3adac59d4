// The man page and shell completion, from what the parser knows of each command.
#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <vector>

namespace flip::cli {

struct Parameter {
  std::vector<std::string> flags;  // Such as -o and --output. Empty for a positional.
  std::string value;               // What its value is called. Empty for a flag that takes none.
  std::vector<std::string> choices;
  std::string description;
  bool required = false;
  bool repeats = false;
  bool is_command_line = false;  // It takes all further words, for another program.
};

struct Command {
  std::string name;
  std::string description;
  std::string footer;
  std::vector<Parameter> options;
  std::vector<Parameter> positionals;
  std::vector<Command> commands;
};

void WriteManPage(const Command& flip, std::ostream& out);

// `words` follow "flip", and the last is the one under the cursor. The answer's first line is one of
//   words      the lines below are the candidates, each with a tab and its description
//   files      any path will do
//   command N  another program's command line starts at word N, counting from 1
void WriteCompletions(const Command& flip, std::span<const std::string> words, std::ostream& out);

// `shell` is bash or zsh. The script asks `flip complete` each time, so it knows no option itself.
const char* CompletionScript(const std::string& shell);

}  // namespace flip::cli
