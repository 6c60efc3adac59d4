#include "report/html/document.h"

#include <ostream>

#include "report/html/assets.h"
#include "report/html/columns.h"

namespace flip::report::html {

void WriteDocument(const JsonValue& data, std::initializer_list<std::string_view> scripts,
                   std::ostream& out) {
  out << R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>FLIP</title>
<style>
)" << kStyle
      << R"(</style>
</head>
<body>
<noscript>This page needs JavaScript. <code>flip report</code> prints the same figures as text.</noscript>
<script id="data" type="application/json">)";
  JsonWriter(out, kPageLayout).Value(data);
  out << "</script>\n";
  for (const std::string_view script : scripts) out << "<script>\n" << script << "</script>\n";
  out << "</body>\n</html>\n";
}

}  // namespace flip::report::html
