// Shell completion. The scripts ask `flip complete` each time, so they know no option themselves.
#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "cli/manual/command.h"

namespace flip::cli {

// `words` follow "flip", and the last is the one under the cursor. The answer's first line is one of
//   words      the lines below are the candidates, each with a tab and its description
//   files      any path will do
//   command N  another program's command line starts at word N, counting from 1
void WriteCompletions(const Command& flip, std::span<const std::string> words, std::ostream& out);

// `shell` is bash or zsh.
const char* CompletionScript(const std::string& shell);

}  // namespace flip::cli
