#include "platform/process.h"

#include <pthread.h>
#include <unistd.h>

namespace stoker::platform {

int64_t get_process_id() { return getpid(); }

void set_thread_name([[maybe_unused]] const char* name) {
#ifdef __linux__
  pthread_setname_np(pthread_self(), name);
#endif
}

}  // namespace stoker::platform
