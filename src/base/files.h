#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace lutra {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// A file's bytes, expanded if it is gzip. Throws InputError if it is unreadable, cut off, or
/// longer than `max_bytes` once expanded.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// The same bytes, a piece at a time.
void read_chunks(const std::filesystem::path& path, std::size_t max_bytes,
                 const std::function<void(std::string_view)>& consume);

/// As read_file, less a UTF-8 byte-order mark. Line ends are left as they are.
std::string read_text(const std::filesystem::path& path, std::size_t max_bytes);

/// A file that replaces `path` in one step when it is finished: after a crash, `path` holds the old
/// bytes or the new ones. A link at `path`, and the old file's permissions, stay. Throws InputError
/// if it cannot be created, std::system_error if writing fails.
class NewFile {
 public:
  explicit NewFile(const std::filesystem::path& path);
  ~NewFile();
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  void append(const void* bytes, std::size_t size);
  void finish();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  OpenFile file_{nullptr, std::fclose};
};

/// Writes a NewFile at once.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Whether `file` is in `folder` or below it, once links are followed. The folder must exist.
bool is_within(const std::filesystem::path& file, const std::filesystem::path& folder);

/// The extension in lower case, dot included, ignoring a final ".gz".
std::string extension_of(const std::filesystem::path& path);

}  // namespace lutra
