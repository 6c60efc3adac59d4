// What the parser knows of a command, for the man page and for completion.
#pragma once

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

}  // namespace flip::cli
