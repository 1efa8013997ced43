#include "platform/discovery.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string_view>

namespace stoker::platform {
namespace {

std::string make_prefix(const std::string& label) { return label + "-" + std::to_string(geteuid()) + "-"; }

}  // namespace

// A daemon closes all descriptors, and the number may then belong to one of the user's files.
bool Announcer::is_open() const {
  struct stat status;
  return socket_ >= 0 && !fstat(socket_, &status) && S_ISSOCK(status.st_mode) && status.st_ino == socket_inode_;
}

int Announcer::announce([[maybe_unused]] const std::string& label, [[maybe_unused]] uint64_t inode) {
#ifdef __linux__
  if (is_open()) return 0;
  const std::string name = make_prefix(label) + std::to_string(getpid()) + "-" + std::to_string(inode);
  sockaddr_un address{AF_UNIX, {}};
  const size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const int first = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (first < 0) return errno;
  struct stat status{};
  const bool is_bound = !fstat(first, &status) && !bind(first, reinterpret_cast<sockaddr*>(&address),
                                                        socklen_t(offsetof(sockaddr_un, sun_path) + 1 + length));
  socket_ = is_bound ? fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;  // never in place of a standard stream
  socket_inode_ = status.st_ino;
  const int error = socket_ < 0 ? errno : 0;
  close(first);
  return error;
#else
  return ENOSYS;
#endif
}

void Announcer::withdraw() {
  if (is_open()) close(socket_);
  socket_ = -1;
}

int list_announcements(const std::string& label, std::vector<Announcement>& found) {
  const std::string prefix = " @" + make_prefix(label);
  const auto close_file = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close_file)> sockets(std::fopen("/proc/net/unix", "re"), close_file);
  if (!sockets) return errno;
  for (char line[256]; std::fgets(line, sizeof line, sockets.get());) {
    const char* name = std::strstr(line, prefix.c_str());
    Announcement other;
    if (name && std::sscanf(name + prefix.size(), "%" SCNd64 "-%" SCNu64, &other.process, &other.inode) == 2)
      found.push_back(other);
  }
  return 0;
}

int visit_shared_memory(int64_t process, const std::string& label,
                        const std::function<void(int, uint64_t, uint64_t)>& visit) {
  const std::string path = "/proc/" + std::to_string(process) + "/fd", wanted = "/memfd:" + label + " (deleted)";
  const auto has_label = [&](int folder, const char* name) {
    char target[128];
    const ssize_t length = readlinkat(folder, name, target, sizeof target);
    return length > 0 && std::string_view(target, length) == wanted;
  };
  const auto close_folder = [](DIR* folder) { closedir(folder); };
  const std::unique_ptr<DIR, decltype(close_folder)> folder(opendir(path.c_str()), close_folder);
  if (!folder) return errno;
  while (const dirent* entry = readdir(folder.get())) {
    if (!has_label(dirfd(folder.get()), entry->d_name)) continue;
    const struct Opened {
      int descriptor;
      ~Opened() {
        if (descriptor >= 0) close(descriptor);
      }
    } file{openat(dirfd(folder.get()), entry->d_name, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
    if (file.descriptor < 0 && errno != ENOENT) return errno;
    // The other process may have given the number to another file in between. An empty one is still being made.
    if (struct stat status; !fstat(file.descriptor, &status) && status.st_uid == geteuid() && status.st_size > 0 &&
                            has_label(AT_FDCWD, ("/proc/self/fd/" + std::to_string(file.descriptor)).c_str()))
      visit(file.descriptor, status.st_ino, uint64_t(status.st_size));
  }
  return 0;
}

uint64_t get_address_limit() {
  rlimit limit;
  return getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur;
}

}  // namespace stoker::platform
