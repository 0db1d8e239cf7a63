#include "csram/executable.h"

#include <elf.h>
#include <fmt/format.h>

#include <cstring>

#include "base/error.h"
#include "csram/isa.h"

namespace lutra::csram {
namespace {

constexpr std::size_t kMaxSegments = 64;

std::string_view slice(std::string_view file, std::uint64_t offset, std::uint64_t size) {
  if (offset > file.size() || size > file.size() - offset) throw InputError("the file is cut off");
  return file.substr(offset, size);
}

template <typename Record>
Record record_at(std::string_view file, std::uint64_t offset) {
  Record record;
  std::memcpy(&record, slice(file, offset, sizeof record).begin(), sizeof record);
  return record;
}

Executable read_elf(std::string_view file) {
  constexpr std::string_view kAdvice = "build it with -march=rv64im -mabi=lp64 -static -nostdlib";
  const auto header = record_at<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      header.e_machine != EM_RISCV) {
    throw InputError(fmt::format("not an ELF file for 64-bit RISC-V: {}", kAdvice));
  }
  Executable program{.entry = header.e_entry};
  std::uint64_t room = kMaxProgramBytes;
  bool is_static = header.e_type == ET_EXEC;
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const auto part = record_at<Elf64_Phdr>(file, header.e_phoff + i * sizeof(Elf64_Phdr));
    is_static &= part.p_type != PT_INTERP;
    if (part.p_type != PT_LOAD) continue;
    if (part.p_memsz > room) {
      throw InputError(
          fmt::format("its segments exceed the limit of {} MiB", kMaxProgramBytes / kMebibyte));
    }
    if (program.segments.size() == kMaxSegments) {
      throw InputError(fmt::format("it has more segments than the limit of {}", kMaxSegments));
    }
    if (part.p_filesz > part.p_memsz || part.p_vaddr > UINT64_MAX - 2 * kMaxProgramBytes) {
      throw InputError("it is damaged: a segment does not fit its own size, or the address space");
    }
    room -= part.p_memsz;
    program.segments.push_back({part.p_vaddr,
                                std::string(slice(file, part.p_offset, part.p_filesz)),
                                (part.p_flags & PF_W) != 0, (part.p_flags & PF_X) != 0});
    program.segments.back().bytes.resize(part.p_memsz);
  }
  if (!is_static) throw InputError(fmt::format("not a static executable: {}", kAdvice));
  return program;
}

}  // namespace

Executable load_executable(const std::filesystem::path& path) {
  const std::string file = read_text(path, kMaxProgramBytes);
  return naming_file(path, [&] {
    if (file.starts_with(ELFMAG)) return read_elf(file);
    if (extension_of(path) == ".c") throw InputError("compile C with RISC-V GCC first");
    if (file.find('\0') != std::string::npos) throw InputError("neither ELF nor assembly text");
    return assemble(file);
  });
}

std::string disassembly(const Executable& program) {
  std::string text;
  for (const Segment& segment : program.segments) {
    for (std::size_t at = 0; segment.executable && at + 4 <= segment.bytes.size(); at += 4) {
      const auto word = record_at<std::uint32_t>(segment.bytes, at);
      text += fmt::format("{:8x}:  {:08x}  {}\n", segment.address + at, word,
                          disassemble(word, segment.address + at));
    }
  }
  return text;
}

}  // namespace lutra::csram
