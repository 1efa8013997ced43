// The folder holds append-only logs, which are read and never memory-mapped. A full disk, a deleted folder or a torn
// write from another machine can therefore only lose entries.

#include "codecs/jpeg/seek_index.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <vector>

#include "platform/file.h"

namespace stoker::jpeg {
namespace {

using platform::FileHandle;
using Bytes = std::span<const uint8_t>;

constexpr int kVersion = 1;
// With many logs, a lookup that misses reads a small part of the folder, and writers seldom meet.
constexpr int kLogBits = 8, kLogs = 1 << kLogBits;
constexpr uint64_t kPositionsKey = 0;
constexpr uint32_t kMagic = 0x4B454553;  // "SEEK" on a little-endian machine
// Bounds what one read of a log allocates. Only a file of more than 290 MB has a longer seek table.
constexpr size_t kMaxReadBytes = 8 << 20, kMaxTableBytes = kMaxReadBytes / 2;

// The seek table follows it.
struct LogEntry {
  uint32_t magic, size;
  uint64_t fingerprint, checksum;
};

// Processes share their entries if their labels are equal. Those with different folders do not, since an entry that is
// found in memory is never written to the folder.
std::string make_label(const std::string& folder, const std::optional<std::string>& group) {
  const std::string settings = folder + '\0' + group.value_or("");
  char label[64];
  std::snprintf(label, sizeof label, "seek-index-of-stoker-%d.%d-%016llx", kVersion, ContentStore::kLayoutVersion,
                (unsigned long long)fingerprint({reinterpret_cast<const uint8_t*>(settings.data()), settings.size()},
                                                group.has_value()));
  return label;
}

std::atomic<SeekIndex*> process_index;

}  // namespace

SeekIndex* process_seek_index() { return process_index.load(); }

void set_process_seek_index(uint64_t budget, std::string folder, int descriptor, std::optional<std::string> group) {
  const SeekIndex* earlier =
      process_index.exchange(budget ? new SeekIndex(budget, std::move(folder), descriptor, std::move(group)) : nullptr);
  if (earlier && earlier->peers()) earlier->peers()->leave();
}

SeekIndex::SeekIndex(uint64_t budget, std::string folder, int descriptor, std::optional<std::string> group)
    : folder_(std::move(folder)),
      group_(std::move(group)),
      label_(make_label(folder_, group_)),
      memory_(budget, descriptor, label_.c_str()),
      peers_(group_ ? std::make_unique<PeerGroup>(memory_, label_) : nullptr) {
  if (folder_.empty()) return;
  memory_.insert(kPositionsKey, kLogs * sizeof(uint64_t), [](uint8_t*) {});  // new memory is zero
  if (const auto offsets = memory_.find(kPositionsKey))
    log_offsets_ = reinterpret_cast<uint64_t*>(const_cast<uint8_t*>(offsets->data()));
}

std::string SeekIndex::make_log_path(uint64_t fingerprint) const {
  char name[32];
  std::snprintf(name, sizeof name, "/seek-v%d-%02x", kVersion, unsigned(fingerprint >> (64 - kLogBits)));
  return folder_ + name;
}

// Inserts the sound entries, and returns how many bytes need not be read again. That leaves out an incomplete entry at
// the end, which somebody may be writing.
size_t SeekIndex::import_entries(Bytes log) {
  size_t done = 0, at = 0;
  std::optional<size_t> incomplete;
  for (LogEntry entry; at + sizeof entry <= log.size();) {
    std::memcpy(&entry, log.data() + at, sizeof entry);
    const Bytes rest = log.subspan(at + sizeof entry);
    if (entry.magic == kMagic && entry.size <= kMaxTableBytes) {
      if (entry.size > rest.size()) {
        incomplete = incomplete.value_or(at);
      } else if (fingerprint(rest.first(entry.size), entry.fingerprint) == entry.checksum) {
        if (!find_in_memory(entry.fingerprint)) memory_.insert(entry.fingerprint, rest.first(entry.size));
        done = at += sizeof entry + entry.size;
        incomplete.reset();
        continue;
      }
    }
    ++at;
  }
  return std::max(done, incomplete.value_or(at));
}

// Threads that do this at once read the same bytes twice, which is harmless.
void SeekIndex::read_new_entries(uint64_t fingerprint) {
  const FileHandle log(make_log_path(fingerprint), FileHandle::Mode::read, FileHandle::Links::refuse);
  const FileHandle::Status status = log.query_status();
  if (status.kind != FileHandle::Kind::regular) return;
  const auto size = uint64_t(status.size);
  const std::atomic_ref position(log_offsets_[fingerprint >> (64 - kLogBits)]);
  uint64_t at = position.load();
  if (at > size) at = 0;  // it was deleted, and begun anew
  for (std::vector<uint8_t> bytes; at < size;) {
    bytes.resize(std::min<uint64_t>(size - at, kMaxReadBytes));
    const int64_t got = log.read_at(int64_t(at), std::ssize(bytes), bytes.data());
    const size_t done = got > 0 ? import_entries(Bytes(bytes).first(got)) : 0;
    if (done == 0) break;
    at += done;
  }
  position.store(at);
}

std::optional<Bytes> SeekIndex::find_in_memory(uint64_t fingerprint) {
  return peers_ ? peers_->find(fingerprint) : memory_.find(fingerprint);
}

std::optional<Bytes> SeekIndex::find(uint64_t fingerprint) {
  if (fingerprint == kPositionsKey) return std::nullopt;
  auto seek_table = find_in_memory(fingerprint);
  if (!seek_table && log_offsets_) {
    read_new_entries(fingerprint);
    seek_table = find_in_memory(fingerprint);
  }
  memory_.count_lookup(seek_table.has_value());
  return seek_table;
}

void SeekIndex::insert(uint64_t fingerprint, Bytes seek_table) {
  if (!memory_.insert(fingerprint, seek_table) || !log_offsets_ || seek_table.size() > kMaxTableBytes) return;
  const LogEntry entry{kMagic, uint32_t(seek_table.size()), fingerprint, stoker::fingerprint(seek_table, fingerprint)};
  std::vector<uint8_t> bytes(sizeof entry + seek_table.size());
  std::memcpy(bytes.data(), &entry, sizeof entry);
  std::ranges::copy(seek_table, bytes.begin() + sizeof entry);
  // One write, so that those of other processes do not cut into it. If it fails, only this entry is lost.
  FileHandle(make_log_path(fingerprint), FileHandle::Mode::append, FileHandle::Links::refuse).append(bytes);
}

}  // namespace stoker::jpeg
