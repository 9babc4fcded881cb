#include "twinwalk/io/input_file.hpp"

#include <utility>

#include "io/file_system.hpp"

namespace twinwalk {

InputFile::InputFile(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()) {
  FileBytes file = map_or_read_file(path, name_);
  bytes_ = file.bytes;
  owner_ = std::move(file.owner);
  mapped_ = file.is_mapped;
}

InputFile::InputFile(std::string name, std::string bytes) : name_(std::move(name)) {
  const auto buffer = std::make_shared<const std::string>(std::move(bytes));
  bytes_ = *buffer;
  owner_ = buffer;
}

void InputFile::release(std::string_view range) const {
  if (mapped_) release_mapped_pages(range);
}

}  // namespace twinwalk
