#include "io/text_writer.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/parallel.hpp"
#include "io/text_parsing.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kValuesPerChunk = 8192;
// Chunks that are formatted in parallel before they are written.
constexpr std::size_t kChunksPerBatch = 32;

template <class T>
void append_shortest(std::string& text, T value) {
  std::array<char, 32> digits;
  text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
}

}  // namespace

std::string escape_csv_field(std::string_view text) {
  const std::string prefix = looks_like_formula(text) ? "'" : "";
  // Spreadsheets in many locales split at semicolons, and would evaluate a formula after one.
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos) return prefix + std::string(text);
  std::string field = '"' + prefix;
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

std::string remove_line_breaks(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return line;
}

void append_number(std::string& text, float value) { append_shortest(text, value); }
void append_number(std::string& text, Id value) { append_shortest(text, value); }

void write_rows(OutputFile& file, std::size_t row_count, std::size_t values_per_row,
                const std::function<void(std::size_t, std::string&)>& format_row) {
  const std::size_t rows_per_chunk = 1 + kValuesPerChunk / (values_per_row + 1);
  std::vector<std::string> chunks(kChunksPerBatch);
  for (std::size_t first = 0; first < row_count; first += rows_per_chunk * chunks.size()) {
    parallel_for(std::min(row_count - first, rows_per_chunk * chunks.size()), rows_per_chunk,
                 [&](std::size_t begin, std::size_t end) {
                   std::string text = std::move(chunks[begin / rows_per_chunk]);
                   for (std::size_t i = begin; i < end; ++i) format_row(first + i, text);
                   chunks[begin / rows_per_chunk] = std::move(text);
                 });
    for (std::string& chunk : chunks) {
      file.write(chunk);
      chunk.clear();
    }
  }
}

}  // namespace twinwalk
