// The JPEGs that were read to their end without finding damage, each with the seek table of its entry points.
#pragma once

#include <memory>
#include <string>

#include "codecs/content_store.h"
#include "codecs/peer_group.h"

namespace stoker::jpeg {

// Safe from any thread, and shared between processes. docs/decoding.md describes the folder.
class SeekIndex {
 public:
  // An empty `folder` keeps the index in memory alone. Otherwise it must exist; any trouble with it later only costs
  // time. `descriptor` is as for a ContentStore. With a `group`, it also finds the entries of this user's other
  // processes that have the same group and folder.
  SeekIndex(uint64_t budget, std::string folder, int descriptor = -1, std::optional<std::string> group = {});

  // The seek table is empty for a sound file that only libjpeg can decode. It lasts until the thread's next lookup.
  std::optional<std::span<const uint8_t>> find(uint64_t fingerprint);
  void insert(uint64_t fingerprint, std::span<const uint8_t> seek_table);
  ContentStore::Counts counts() const { return memory_.counts(); }
  const ContentStore& store() const { return memory_; }
  const std::string& folder() const { return folder_; }
  const std::optional<std::string>& group() const { return group_; }
  // Null without a group.
  PeerGroup* peers() const { return peers_.get(); }

 private:
  std::string make_log_path(uint64_t fingerprint) const;
  void read_new_entries(uint64_t fingerprint);
  std::optional<std::span<const uint8_t>> find_in_memory(uint64_t fingerprint);
  size_t import_entries(std::span<const uint8_t> log);

  const std::string folder_;
  const std::optional<std::string> group_;
  const std::string label_;
  ContentStore memory_;
  const std::unique_ptr<PeerGroup> peers_;
  uint64_t* log_offsets_ = nullptr;  // for each log, in the shared memory
};

// The one that pipelines use, or null. One that is replaced is never freed, because a thread may be using it.
SeekIndex* process_seek_index();
void set_process_seek_index(uint64_t budget, std::string folder, int descriptor = -1,
                            std::optional<std::string> group = {});

}  // namespace stoker::jpeg
