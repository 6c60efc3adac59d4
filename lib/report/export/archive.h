// Tar and gzip, written to a stream.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

struct archive;

namespace flip::report {

// Its methods throw Error.
class Archive {
 public:
  enum class Kind : uint8_t { kTar, kGzip };  // A gzip file has one member, whose name is not kept.

  Archive(Kind kind, std::ostream& out);

  void BeginMember(const std::string& name, uint64_t size);
  void Write(std::string_view bytes);
  void Finish();

 private:
  void Check(bool succeeded) const;

  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace flip::report
