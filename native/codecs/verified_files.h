#pragma once

#include <cstdint>
#include <span>

// The contents that this process has decoded to the end without finding damage. Safe from any thread, and after fork.
namespace stoker::verified_files {

// A hash against accidents, not against forgery. Never zero.
uint64_t fingerprint(std::span<const uint8_t> bytes);

bool contains(uint64_t fingerprint);

// Holds about 5 million files, and then no more: as epochs cycle through the files, evicting would gain nothing.
void insert(uint64_t fingerprint);

}  // namespace stoker::verified_files
