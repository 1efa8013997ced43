// Makes one table of the content stores that a machine's processes have under one label.
#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "codecs/content_store.h"
#include "platform/discovery.h"

namespace stoker {

// Each member adds only to its own store, and finds the entries of all. So none has to be first or to stay, their
// budgets add up, and an unrelated job takes no room. A member is a process, together with those that have the same
// store. Safe from any thread.
class PeerGroup {
 public:
  struct Status {
    int64_t peers = 0;    // the other members that are running
    std::string problem;  // why some may be left out
  };

  // Nothing happens before the first `find` or `join`. The label must be that of `own`.
  PeerGroup(const ContentStore& own, std::string label);
  ~PeerGroup();

  // A peer's value is a copy, which lasts until the thread's next call.
  std::optional<std::span<const uint8_t>> find(uint64_t key);
  // Announces this process, and looks for the others if there is a reason to, or if it `looks_again`.
  Status join(bool looks_again);
  // For good.
  void leave();

 private:
  using Stores = std::vector<std::shared_ptr<const ContentStore>>;

  bool is_up_to_date() const;
  void update();
  std::string add_stores_of(int64_t process, Stores& stores) const;
  static void reset_after_fork();

  const ContentStore& own_;
  const std::string label_;
  std::atomic<uint64_t> seen_arrivals_ = 0, next_update_ = 0;
  // The rest is under a mutex that all groups share.
  platform::Announcer announcer_;
  std::shared_ptr<const Stores> stores_ = std::make_shared<Stores>();
  std::set<uint64_t> visited_;  // the inodes of the running members whose stores have been taken
  Status status_;
  bool has_left_ = false;
};

}  // namespace stoker
