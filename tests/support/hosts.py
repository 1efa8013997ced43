"""Two hosts on one machine, joined to each other and to nothing else.

Each has namespaces of its own for its network, processes, mounts and name. They are anonymous, so none can clash with
another's or be left behind: a host's first process reads a pipe from the test, and the kernel ends all its processes
and removes its network when that pipe closes.
"""

import contextlib
import os
import shutil
import subprocess
import time

ADDRESSES = {"near": "192.0.2.1", "far": "192.0.2.2"}
PATIENCE = 200  # seconds, for a loaded machine

_UNSHARE = ["unshare", "--net", "--pid", "--uts", "--mount-proc", "--kill-child"]
_BOOT = 'hostname "$0" && mount --bind "$1" /etc/hosts && mount -t tmpfs shm /dev/shm && echo up && exec cat'
_LINK = ["ip", "link", "add", "name", "eth0", "type", "veth", "peer", "name"]


def explain_missing_support():
    if missing := [tool for tool in ("ip", "unshare", "nsenter", "hostname", "mount") if not shutil.which(tool)]:
        return f"two hosts need {', '.join(missing)} (ip is in Debian's iproute2)"
    trial = subprocess.run([*_UNSHARE, *_LINK, "eth1"], capture_output=True, text=True)
    return f"network namespaces cannot be made, which takes root: {trial.stderr.strip()}" if trial.returncode else None


class Host:
    def __init__(self, name, folder, stack):
        self.name, self.address, self._folder = name, ADDRESSES[name], folder
        self._started = []
        command = [*_UNSHARE, "sh", "-c", _BOOT, name, folder / "hosts"]
        self._first = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        stack.callback(self._power_off)
        assert self._first.stdout.readline() == b"up\n"
        self.process = self._first.pid
        # If this end of the link went with the processes, so would the other end and its address.
        stack.callback(os.close, os.open(f"/proc/{self.process}/ns/net", os.O_RDONLY))

    def configure(self, *command):
        subprocess.run(["nsenter", f"--target={self.process}", "--net", *command], check=True)

    def start(self, *command):
        """Starts a program on this host. What it prints is shown if the test fails."""
        entry = ["nsenter", f"--target={self.process}", "--net", "--mount", "--uts", f"--wd={self._folder}"]
        entry.append(f"--pid=/proc/{self.process}/ns/pid_for_children")
        self._started.append(subprocess.Popen([*entry, *map(str, command)], stdin=subprocess.DEVNULL))
        return self._started[-1]

    def _power_off(self):
        self._first.kill()
        for process in [self._first, *self._started]:
            process.wait(PATIENCE)

    def vanish(self):
        """As in a power cut: the link goes first, so the other host is not told that any connection has closed."""
        self.configure("ip", "link", "set", "eth0", "down")
        self._power_off()


@contextlib.contextmanager
def two_hosts(folder):
    """They share the file system, and their programs start in `folder`."""
    names = {"localhost": "127.0.0.1"} | ADDRESSES
    (folder / "hosts").write_text("".join(f"{address} {name}\n" for name, address in names.items()))
    with contextlib.ExitStack() as stack:
        near, far = (Host(name, folder, stack) for name in ADDRESSES)
        near.configure(*_LINK, "eth0", "netns", str(far.process))
        for host in (near, far):
            host.configure("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                host.configure("ip", "link", "set", link, "up")
        yield near, far


def wait_for(path, *processes):
    """Until the file exists, which is how a test and the programs on its hosts tell each other to go on."""
    deadline = time.monotonic() + PATIENCE
    while not os.path.exists(path):
        assert all(process.poll() is None for process in processes), f"a program has ended before {path} appeared"
        assert time.monotonic() < deadline, f"{path} has not appeared"
        time.sleep(0.05)
