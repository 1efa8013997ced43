// A newcomer announces itself, and then takes the stores that the others hold. So of any two members at least one sees
// the other. It counts its arrival in each store, which makes that store's members look again at their next lookup.

#include "codecs/peer_group.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <system_error>

#include "platform/process.h"

namespace stoker {
namespace {

// Nothing tells that a member has ended, so the others look this often.
constexpr uint64_t kUpdateSeconds = 10;
// An orphan is the store of a member that has ended. It is kept while it gives hits, since a rank may end before the
// others. That of an unrelated job gives none.
constexpr uint64_t kOrphanSeconds = 600;
constexpr size_t kMaxOrphans = 8;
// Each takes a descriptor, and a probe for each miss.
constexpr size_t kMaxStores = 255;

std::mutex mutex;
// Never freed, since threads may decode during exit.
auto& groups = *new std::set<PeerGroup*>;

uint64_t get_seconds() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string describe(const std::string& problem, int error) {
  return problem + ": " + std::generic_category().message(error);
}

bool contains(const auto& stores, uint64_t inode) {
  return std::ranges::any_of(stores, [&](const auto& store) { return store->inode() == inode; });
}

void drop_idle_orphans(auto& stores, const std::map<uint64_t, std::set<int64_t>>& running) {
  std::multimap<uint64_t, uint64_t, std::greater<>> orphans;  // their inodes, the latest in use first
  for (const auto& store : stores) {
    const uint64_t last_use = store->last_use();
    if (!running.contains(store->inode()) && store->counts().entries && last_use + kOrphanSeconds > get_seconds())
      orphans.emplace(last_use, store->inode());
  }
  std::set<uint64_t> kept;
  for (const auto& [last_use, inode] : orphans)
    if (kept.size() < kMaxOrphans) kept.insert(inode);
  std::erase_if(stores,
                [&](const auto& store) { return !running.contains(store->inode()) && !kept.contains(store->inode()); });
}

}  // namespace

PeerGroup::PeerGroup(const ContentStore& own, std::string label) : own_(own), label_(std::move(label)) {
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, reset_after_fork);
  const std::lock_guard lock(mutex);
  groups.insert(this);
}

PeerGroup::~PeerGroup() {
  const std::lock_guard lock(mutex);
  groups.erase(this);
}

// A child announces itself, since it may outlive its parent.
void PeerGroup::reset_after_fork() {
  for (PeerGroup* group : groups) {
    group->announcer_.withdraw();
    group->next_update_ = 0;
  }
  mutex.unlock();
}

bool PeerGroup::is_up_to_date() const { return seen_arrivals_ == own_.arrivals() && get_seconds() < next_update_; }

// Returns a problem, or "".
std::string PeerGroup::add_stores_of(int64_t process, Stores& stores) const {
  std::string problem;
  const int error = platform::visit_shared_memory(process, label_, [&](int descriptor, uint64_t inode, uint64_t size) {
    if (inode == own_.inode() || contains(stores, inode)) return;
    uint64_t addresses = own_.budget() + size;
    for (const auto& store : stores) addresses += store->budget();
    if (stores.size() >= kMaxStores) {
      problem = "more than " + std::to_string(kMaxStores + 1) + " processes have one";
    } else if (addresses > platform::get_address_limit() / 4) {
      problem = "it would take more than a quarter of the address space that ulimit -v allows";
    } else {
      ++stores.emplace_back(std::make_shared<ContentStore>(size, descriptor))->arrivals();
    }
  });
  return error ? describe("/proc/" + std::to_string(process) + "/fd cannot be read", error) : problem;
}

void PeerGroup::update() try {
  seen_arrivals_ = own_.arrivals().load();
  next_update_ = get_seconds() + kUpdateSeconds;
  if (has_left_) return;
  own_.last_use() = get_seconds();
  status_.problem.clear();
  if (own_.find_descriptor() < 0) {
    status_.problem = "this process's part has no file descriptor";
  } else if (const int error = announcer_.announce(label_, own_.inode())) {
    status_.problem = describe("a local socket cannot be made", error);
  }
  std::vector<platform::Announcement> announcements;
  if (const int error = platform::list_announcements(label_, announcements)) {
    status_.problem = describe("/proc/net/unix cannot be read", error);
    return;
  }
  std::map<uint64_t, std::set<int64_t>> running;  // each member's processes
  for (const auto& [process, inode] : announcements)
    if (inode != own_.inode() || process != platform::get_process_id()) running[inode].insert(process);

  Stores stores = *stores_;
  std::erase_if(visited_, [&](uint64_t inode) { return !running.contains(inode); });
  for (const auto& [inode, processes] : running) {
    std::string problem;
    // This member's own processes count too: a spawned worker gets the orphans from its parent.
    for (auto process = processes.begin(); process != processes.end() && !visited_.contains(inode); ++process) {
      problem = add_stores_of(*process, stores);
      if (!problem.empty()) continue;
      if (inode == own_.inode() || contains(stores, inode))
        visited_.insert(inode);
      else
        problem = "process " + std::to_string(*process) + " is out of reach, as in another container";
    }
    if (!problem.empty()) status_.problem = problem;
  }
  drop_idle_orphans(stores, running);
  status_.peers = std::ranges::count_if(stores, [&](const auto& store) { return running.contains(store->inode()); });
  stores_ = std::make_shared<Stores>(std::move(stores));
} catch (const std::bad_alloc&) {
  visited_.clear();                   // the stores that were just taken are lost
  status_.problem = "out of memory";  // short enough to need none
}

PeerGroup::Status PeerGroup::join(bool looks_again) {
  const std::lock_guard lock(mutex);
  if (looks_again || !is_up_to_date()) update();
  return status_;
}

void PeerGroup::leave() {
  const std::lock_guard lock(mutex);
  has_left_ = true;
  announcer_.withdraw();
  stores_ = std::make_shared<Stores>();
}

std::optional<std::span<const uint8_t>> PeerGroup::find(uint64_t key) {
  const auto own_value = own_.find(key);
  if (own_value && is_up_to_date()) return own_value;
  const auto stores = [&] {
    const std::lock_guard lock(mutex);
    if (!is_up_to_date()) update();
    return stores_;
  }();
  if (own_value) return own_value;
  for (const auto& store : *stores) {
    const auto value = store->find(key);
    if (!value) continue;
    store->last_use() = get_seconds();
    thread_local std::vector<uint8_t> copy;  // the store may be dropped while the value is in use
    copy.assign(value->begin(), value->end());
    return copy;
  }
  return std::nullopt;
}

}  // namespace stoker
