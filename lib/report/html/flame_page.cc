#include "report/html/flame_page.h"

#include "base/text.h"
#include "report/html/assets.h"
#include "report/html/document.h"
#include "report/html/profile_data.h"
#include "report/incomplete.h"

namespace flip::report {

void WriteFlamePage(const std::string& title, const std::string& caption, const JsonValue& tree,
                    std::ostream& out) {
  html::WriteDocument(
      JsonObject({{"title", Printable(title)}, {"caption", Printable(caption)}, {"tree", tree}}),
      {html::kCommonScript, html::kFlameScript}, out);
}

void WriteFlamePage(const analysis::Profile& profile, std::ostream& out) {
  std::string caption = DescribeIncomplete(profile);
  if (const std::string unrecorded = DescribeUnrecorded(profile); !unrecorded.empty())
    caption += (caption.empty() ? "" : ". ") + unrecorded;
  const auto tree = [&](JsonWriter& json) { html::WriteTree(profile, html::FunctionRows(profile), json); };
  WriteFlamePage(html::CommandLine(profile), caption, tree, out);
}

}  // namespace flip::report
