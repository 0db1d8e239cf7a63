#include <fmt/format.h>
#include <png.h>
#include <turbojpeg.h>

#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "data/image.h"

namespace lutra {
namespace {

constexpr std::size_t kMaxImageBytes = 512 * kMebibyte;
constexpr double kMaxPixels = 128e6;
constexpr int kMaxScans = 500;  // Each costs a pass over the whole image.

Image blank_image(std::int64_t height, std::int64_t width, int channels) {
  if (1.0 * height * width > kMaxPixels) {
    throw InputError(fmt::format("{} x {} is over the limit of {} million pixels", width, height,
                                 kMaxPixels / 1e6));
  }
  return {ImageSize(height, width), std::vector<std::uint8_t>(height * width * channels)};
}

Image decode_jpeg(std::string_view bytes) {
  const std::unique_ptr<void, void (*)(tjhandle)> decoder(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  const auto check = [&](int status) {
    if (status == 0) return;
    // Cameras write many a harmless oddity, which the library only warns of. A lost end is not one.
    const std::string_view cause = tj3GetErrorStr(decoder.get());
    if (tj3GetErrorCode(decoder.get()) == TJERR_WARNING && !cause.starts_with("Premature")) return;
    throw InputError(fmt::format("cut off or damaged: {}", cause));
  };
  tj3Set(decoder.get(), TJPARAM_SCANLIMIT, kMaxScans);
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  check(tj3DecompressHeader(decoder.get(), data, bytes.size()));
  const int height = tj3Get(decoder.get(), TJPARAM_JPEGHEIGHT);
  const int width = tj3Get(decoder.get(), TJPARAM_JPEGWIDTH);
  if (height <= 0 || width <= 0) throw InputError("cut off or damaged: it holds no image");
  const int space = tj3Get(decoder.get(), TJPARAM_COLORSPACE);
  const bool inks = space == TJCS_CMYK || space == TJCS_YCCK;
  Image image = blank_image(height, width, inks ? 4 : 3);
  check(tj3Decompress8(decoder.get(), data, bytes.size(), image.pixels.data(), 0,
                       inks ? TJPF_CMYK : TJPF_RGB));
  if (!inks) return image;
  // Inks are stored inverted, as Adobe does: each is the light that it leaves.
  const std::size_t pixels = image.pixels.size() / 4;
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const int light = image.pixels[4 * pixel + 3];
    for (int c = 0; c < 3; ++c) {
      image.pixels[3 * pixel + c] = (image.pixels[4 * pixel + c] * light + 127) / 255;
    }
  }
  image.pixels.resize(3 * pixels);
  return image;
}

/// libpng's simple interface would apply the file's gamma, which Pillow does not.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes) : rest_(bytes) {}
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  Image decode() && {
    png_set_read_fn(png_, this, read);
    // Skips text and colour profiles, which may be compressed a thousandfold.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
    png_set_expand(png_);
    png_set_strip_16(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    Image image =
        blank_image(png_get_image_height(png_, info_), png_get_image_width(png_, info_), 3);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t at = 0; at < image.pixels.size(); at += 3 * image.size.width) {
        png_read_row(png_, &image.pixels[at], nullptr);
      }
    }
    return image;
  }

 private:
  [[noreturn]] static void fail(png_structp /*png*/, png_const_charp cause) {
    throw InputError(fmt::format("cut off or damaged: {}", cause));
  }

  static void read(png_structp png, png_bytep out, std::size_t count) {
    std::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) fail(png, "it ends too soon");
    std::memcpy(out, rest.data(), count);
    rest.remove_prefix(count);
  }

  std::string_view rest_;
  png_structp png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail,
                                            [](png_structp, png_const_charp) {});
  png_infop info_ = png_create_info_struct(png_);
};

}  // namespace

Image read_image(const std::filesystem::path& file) {
  const std::string bytes = read_file(file, kMaxImageBytes);
  return naming_file(file, [&] {
    if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
    if (bytes.starts_with("\x89PNG")) return PngDecoder(bytes).decode();
    throw InputError("not a JPEG or PNG image");
  });
}

std::string encode_jpeg(const Image& image) {
  const std::unique_ptr<void, void (*)(tjhandle)> encoder(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  tj3Set(encoder.get(), TJPARAM_QUALITY, 95);
  tj3Set(encoder.get(), TJPARAM_SUBSAMP, TJSAMP_420);
  unsigned char* bytes = nullptr;
  std::size_t size = 0;
  const int status = tj3Compress8(encoder.get(), image.pixels.data(), image.size.width, 0,
                                  image.size.height, TJPF_RGB, &bytes, &size);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, tj3Free);
  if (status != 0) throw std::runtime_error(tj3GetErrorStr(encoder.get()));
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace lutra
