#include "llm/gguf_shapes.h"

#include <gguf.h>

#include <array>
#include <fstream>

#include "base/error.h"

namespace lutra::llm {
namespace {

/// After the end of the file, every number is 0 and `good` is false.
class HeaderWalk {
 public:
  explicit HeaderWalk(const std::filesystem::path& path)
      : in_(path, std::ios::binary), size_(std::filesystem::file_size(path)) {}

  bool good() const { return in_.good(); }

  std::uint64_t number(int bytes) {
    std::uint64_t value = 0;
    in_.read(reinterpret_cast<char*>(&value), bytes);
    return value;
  }

  void skip_text() { skip(number(8), 1); }

  void skip_value() {
    // By gguf_type. Text has no fixed size, and arrays do not nest.
    constexpr std::array<int, GGUF_TYPE_COUNT> kBytes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    std::uint64_t type = number(4);
    std::uint64_t count = 1;
    if (type == GGUF_TYPE_ARRAY) {
      type = number(4);
      count = number(8);
    }
    for (; type == GGUF_TYPE_STRING && count > 0 && good(); --count) skip_text();
    if (type < kBytes.size()) {
      skip(count, kBytes[type]);
    } else {
      in_.setstate(std::ios::failbit);
    }
  }

 private:
  void skip(std::uint64_t count, int bytes_each) {
    if (count > size_) {
      in_.setstate(std::ios::failbit);
    } else {
      in_.ignore(count * bytes_each);
    }
  }

  std::ifstream in_;
  std::uint64_t size_;
};

}  // namespace

void refuse_empty_tensors(const std::filesystem::path& path) {
  HeaderWalk header(path);
  if (header.number(4) != 0x46554747 || header.number(4) > GGUF_VERSION) return;  // "GGUF"
  std::uint64_t tensors = header.number(8);
  for (std::uint64_t keys = header.number(8); keys > 0 && header.good(); --keys) {
    header.skip_text();
    header.skip_value();
  }
  for (; tensors > 0 && header.good(); --tensors) {
    header.skip_text();
    for (std::uint64_t axes = header.number(4); axes > 0 && header.good(); --axes) {
      if (header.number(8) == 0 && header.good()) {
        throw InputError(path, "its header is damaged: a tensor has no elements");
      }
    }
    header.number(4);  // Its type and its offset.
    header.number(8);
  }
}

}  // namespace lutra::llm
