#include "report/export/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <cerrno>
#include <cstring>
#include <ostream>

#include "base/error.h"

namespace flip::report {
namespace {

la_ssize_t WriteToStream(archive* handle, void* stream, const void* bytes, size_t size) {
  if (static_cast<std::ostream*>(stream)->write(static_cast<const char*>(bytes),
                                                static_cast<std::streamsize>(size))) {
    return static_cast<la_ssize_t>(size);
  }
  archive_set_error(handle, errno, "%s", std::strerror(errno));
  return -1;
}

}  // namespace

Archive::Archive(Kind kind, std::ostream& out) : archive_(archive_write_new(), archive_write_free) {
  archive* const handle = archive_.get();
  if (kind == Kind::kTar) {
    // Plain ustar, but for members of 8 GiB and more.
    Check(archive_write_set_format_pax_restricted(handle) == ARCHIVE_OK);
  } else {
    Check(archive_write_set_format_raw(handle) == ARCHIVE_OK);
    Check(archive_write_add_filter_gzip(handle) == ARCHIVE_OK);
    Check(archive_write_set_filter_option(handle, "gzip", "timestamp", nullptr) == ARCHIVE_OK);
    Check(archive_write_set_bytes_in_last_block(handle, 1) == ARCHIVE_OK);
  }
  Check(archive_write_open(handle, &out, nullptr, WriteToStream, nullptr) == ARCHIVE_OK);
}

void Archive::BeginMember(const std::string& name, uint64_t size) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_entry_set_perm(entry.get(), 0644);
  Check(archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK);
}

void Archive::Write(std::string_view bytes) {
  // One call takes less than 2 GiB.
  while (!bytes.empty()) {
    const la_ssize_t written = archive_write_data(archive_.get(), bytes.data(), bytes.size());
    Check(written > 0);
    bytes.remove_prefix(written);
  }
}

void Archive::Finish() { Check(archive_write_close(archive_.get()) == ARCHIVE_OK); }

void Archive::Check(bool succeeded) const {
  if (succeeded) return;
  const char* const reason = archive_error_string(archive_.get());
  throw Error(std::string("cannot write the export: ") +
              (reason != nullptr ? reason : "libarchive gave no reason"));
}

}  // namespace flip::report
