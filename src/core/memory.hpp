#pragma once

#include <cstddef>
#include <string_view>

namespace twinwalk {

/// Throws InputError if `bytes` exceeds the available memory. The message reads "`purpose` needs
/// about 3.2 GB of memory, but only 1.9 GB is free; `advice`".
void require_memory(double bytes, std::string_view purpose, std::string_view advice);

/// Requests huge pages for untouched memory, to save page faults and TLB misses. With `prefault`,
/// all threads fault in the pages of a large block at once.
void request_huge_pages(void* data, std::size_t bytes, bool prefault);

}  // namespace twinwalk
