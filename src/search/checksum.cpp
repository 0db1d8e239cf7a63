#include "search/checksum.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "base/files.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

class Sha256 {
 public:
  Sha256() { EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr); }

  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  std::string finish() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string checksum(const fs::path& file) {
  Sha256 digest;
  if (!fs::is_directory(file)) {
    read_chunks(file, SIZE_MAX, [&](std::string_view chunk) { digest.add(chunk); });
    return digest.finish();
  }
  std::vector<std::string> lines;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(file, fs::directory_options::follow_directory_symlink)) {
    const std::string name = "/" + entry.path().lexically_relative(file).string();
    if (entry.is_regular_file() && name.find("/.") == std::string::npos) {
      lines.push_back(fmt::format("{} {}\n", name, entry.file_size()));
    }
  }
  std::ranges::sort(lines);
  for (const std::string& line : lines) digest.add(line);
  return digest.finish();
}

std::string sha256(std::string_view bytes) {
  Sha256 digest;
  digest.add(bytes);
  return digest.finish();
}

}  // namespace lutra
