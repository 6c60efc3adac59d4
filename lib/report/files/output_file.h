// How every command writes its results. Nothing appears under its name before it is whole, so a failure or a
// signal keeps what was there. All functions throw Error.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>

namespace flip::report {

using WriteContents = std::function<void(std::ostream&)>;

bool IsStandardOutput(const std::string& path);  // An empty path or "-".

// Refuses at once what WriteOutput() would refuse later, for a command that has much work to do first.
void CheckOutput(const std::string& path);

// Lets `write` fill the file, or a stream such as standard output. It follows links, and refuses what
// RefuseToReplace() does.
void WriteOutput(const std::string& path, const WriteContents& write);

// Keeps a file of the name, even one that appears meanwhile.
void WriteIfMissing(const std::string& path, const WriteContents& write);

// Lets `write` fill an empty directory, and then moves its entries into `path`, which it makes if need be. It
// replaces none.
void WriteDirectory(const std::string& path, const std::function<void(const std::string& directory)>& write);

// For a file in the directory that WriteDirectory() gives. Messages call it `name`.
void WriteMember(const std::string& path, const std::string& name, const WriteContents& write);

}  // namespace flip::report
