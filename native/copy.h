// Copies that plain memcpy does not make.
#pragma once

#include <cstddef>

namespace jccl {

// Copies past the caches, for a target too large to stay in them. That saves reading each line before writing it.
void CopyUncached(char* target, const char* source, size_t bytes);

}  // namespace jccl
