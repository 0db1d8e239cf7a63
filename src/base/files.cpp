#include "base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>
#include <system_error>

#include "base/error.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

/// Where a write to `path` lands, once links are followed.
fs::path target_of(const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(path));
}

}  // namespace

void read_chunks(const fs::path& path, std::size_t max_bytes,
                 const std::function<void(std::string_view)>& consume) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw InputError(path, fmt::format("cannot open: {}", std::strerror(errno)));
  const auto too_large = [&] {
    return InputError(path, fmt::format("larger than the limit of {} MiB", max_bytes / kMebibyte));
  };
  if (fs::is_regular_file(path) && fs::file_size(path) > max_bytes) throw too_large();
  std::size_t total = 0;
  std::array<char, 1 << 16> chunk;
  int status = Z_OK;
  while (status == Z_OK && !gzeof(file.get())) {
    const int count = std::max(0, gzread(file.get(), chunk.data(), chunk.size()));
    gzerror(file.get(), &status);
    total += count;
    if (total > max_bytes) throw too_large();
    consume({chunk.data(), static_cast<std::size_t>(count)});
  }
  if (status == Z_ERRNO) throw InputError(path, fmt::format("cannot read: {}", strerror(errno)));
  if (status != Z_OK) throw InputError(path, "the gzip stream is cut off or damaged");
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  std::string bytes;
  read_chunks(path, max_bytes, [&](std::string_view chunk) {
    if (bytes.empty() && fs::is_regular_file(path)) bytes.reserve(fs::file_size(path));
    bytes += chunk;
  });
  return bytes;
}

std::string read_text(const fs::path& path, std::size_t max_bytes) {
  std::string text = read_file(path, max_bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return text;
  // UTF-16, as PowerShell and spreadsheets write it.
  const auto damaged = [&] {
    return InputError(path, "its UTF-16 text is cut off or damaged; save it as UTF-8");
  };
  if (text.size() % 2 != 0) throw damaged();
  const int high = text[0] == '\xFE' ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at < text.size(); at += 2) {
    units += static_cast<char16_t>((text[at + high] & 0xFF) << 8 | (text[at + 1 - high] & 0xFF));
  }
  try {
    return fs::path(units).string();  // The standard library's conversion to UTF-8.
  } catch (const fs::filesystem_error&) {
    throw damaged();
  }
}

NewFile::NewFile(const fs::path& path) : path_(path) {
  const auto refuse = [&](const char* cause) {
    return InputError(path, fmt::format("cannot write: {}", cause));
  };
  std::error_code error;
  const fs::file_status earlier = fs::status(path, error);
  if (!fs::status_known(earlier)) throw refuse(error.message().c_str());
  if (fs::is_directory(earlier) || !path.has_filename()) throw refuse("it is a folder");
  if (fs::exists(earlier)) {
    if (!fs::is_regular_file(earlier)) throw refuse("it exists and is not a regular file");
    if (access(path.c_str(), W_OK) != 0) throw refuse(std::strerror(errno));
  }
  const fs::path folder = target_of(path).parent_path();
  partial_ = folder / fmt::format(".lutra-{}-{:x}.partial", getpid(), std::random_device()());
  // A file with no name goes with its process, however that ends. NFS has none.
  int file = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (file < 0) file = open(partial_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  check(file >= 0 || (errno != ENOSPC && errno != EDQUOT));
  if (file < 0) throw refuse(std::strerror(errno));
  file_.reset(fdopen(file, "wb"));
  if (fs::exists(earlier))
    fchmod(file, static_cast<mode_t>(earlier.permissions() & fs::perms::all));
}

NewFile::~NewFile() {
  std::remove(partial_.c_str());
}

void NewFile::check(bool succeeded) const {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path_.string());
}

void NewFile::append(const void* bytes, std::size_t size) {
  check(size == 0 || std::fwrite(bytes, 1, size, file_.get()) == size);
}

void NewFile::finish() {
  const int file = fileno(file_.get());
  check(std::fflush(file_.get()) == 0 && fsync(file) == 0);
  // A link cannot replace a file, and a rename needs a name to start from.
  check(fs::exists(partial_) || linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file).c_str(),
                                       AT_FDCWD, partial_.c_str(), AT_SYMLINK_FOLLOW) == 0);
  check(std::fclose(file_.release()) == 0 &&
        std::rename(partial_.c_str(), target_of(path_).c_str()) == 0);
}

void write_file(const fs::path& path, std::string_view bytes) {
  NewFile file(path);
  file.append(bytes.data(), bytes.size());
  file.finish();
}

bool is_within(const fs::path& file, const fs::path& folder) {
  const fs::path outer = fs::canonical(folder);
  return std::ranges::mismatch(outer, target_of(file)).in1 == outer.end();
}

std::string extension_of(const fs::path& path) {
  std::string name = path.filename();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return fs::path(name).extension();
}

}  // namespace lutra
