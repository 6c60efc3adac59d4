#include "base/elf/debug_files.h"

#include "base/text.h"

namespace flip {

bool HasLines(const ElfImage& image) {
  return image.FindSection(".debug_line") || image.FindSection(".zdebug_line");
}

std::string BuildIdDigits(std::string_view build_id) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (const unsigned char byte : build_id) digits += {kDigits[byte / 16], kDigits[byte % 16]};
  return digits;
}

std::array<std::string, 2> DebugFilesBeside(const std::string& path, const ElfImage* image) {
  const std::string directory = path.substr(0, path.rfind('/') + 1);
  std::string name = path.substr(directory.size()).append(kDebugFileSuffix);
  if (const auto link = image != nullptr ? image->FindSection(".gnu_debuglink") : std::nullopt) {
    const std::string_view text = AsText(link->bytes);
    name = text.substr(0, text.find('\0'));
  }
  return {directory + name, directory + ".debug/" + name};
}

}  // namespace flip
