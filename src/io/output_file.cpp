#include "twinwalk/io/output_file.hpp"

#include <cctype>
#include <utility>

#include "io/file_system.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kBufferSize = 1 << 18;

}  // namespace

std::string get_extension(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), writer_(std::make_unique<AtomicFileWriter>(path_)) {}

OutputFile::OutputFile(OutputFile&& other) noexcept = default;
OutputFile::~OutputFile() = default;

void OutputFile::write(std::string_view bytes) {
  size_ += bytes.size();
  if (buffer_.size() + bytes.size() > kBufferSize) {
    writer_->write(buffer_);
    buffer_.clear();
    if (bytes.size() > kBufferSize) return writer_->write(bytes);
  }
  buffer_ += bytes;
}

void OutputFile::commit() {
  writer_->write(std::exchange(buffer_, {}));
  writer_->commit();
}

}  // namespace twinwalk
