// How processes find one another's shared memory, with no server, no thread and no name in a file system.
// It needs Linux. Elsewhere the functions fail with ENOSYS or ENOENT.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace stoker::platform {

struct Announcement {
  int64_t process;
  uint64_t inode;  // of its memory
};

// Tells the machine that this process has some memory. It is the abstract name of a socket that accepts no connection,
// so it goes with the process, however that ends.
class Announcer {
 public:
  Announcer() = default;
  Announcer(const Announcer&) = delete;
  ~Announcer() { withdraw(); }

  // Returns an errno, or 0. It does nothing if the announcement stands.
  int announce(const std::string& label, uint64_t inode);
  // In a forked child, this leaves the parent's announcement standing.
  void withdraw();

 private:
  bool is_open() const;

  int socket_ = -1;
  uint64_t socket_inode_ = 0;
};

// Adds those of this user's processes. Returns an errno, or 0.
int list_announcements(const std::string& label, std::vector<Announcement>& found);

// Calls `visit` for each SharedMemory with this label that a process has and this user has made. The descriptor is
// closed afterwards. Returns an errno, or 0.
int visit_shared_memory(int64_t process, const std::string& label,
                        const std::function<void(int descriptor, uint64_t inode, uint64_t size)>& visit);

// In bytes, and UINT64_MAX if there is none.
uint64_t get_address_limit();

}  // namespace stoker::platform
