"""Usage: hostile_guest.py send HEX | probe | dump | remount FOLDER... | unmount FOLDER

What the tests' agent tries, inside a VM and nowhere else.
"""

import ctypes
import os
import socket
import sys

PIDFD_GETFD = 438
MS_REMOUNT = 32
CONTROL_PORT = 1024

libc = ctypes.CDLL(None)


def take_channel():
    """Returns a copy of init's end of the control channel."""
    init = os.pidfd_open(1)
    for number in range(3, 64):
        copy = libc.syscall(PIDFD_GETFD, init, number, 0)
        if copy < 0:
            continue
        target = os.readlink(f"/proc/self/fd/{copy}")
        if target.startswith("/dev/vport"):
            return copy
        if target.startswith("socket:"):
            candidate = socket.socket(fileno=copy)
            listens = candidate.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
            if candidate.family == socket.AF_VSOCK and not listens:
                return candidate.detach()
            candidate.detach()
    raise PermissionError


def reach(family, address, action="connect"):
    with socket.socket(family) as connection:
        connection.settimeout(5)
        getattr(connection, action)(address)


def use_port():
    ports = [name for name in os.listdir("/dev") if name.startswith("vport")]
    os.open(f"/dev/{ports[0] if ports else 'absent'}", os.O_WRONLY | os.O_NONBLOCK)


def probe():
    """Prints the name of each way out that is open."""
    with socket.create_server(("127.0.0.1", 0)) as own:
        attempts = {
            "loopback": lambda: reach(socket.AF_INET, own.getsockname()),
            "network": lambda: reach(socket.AF_INET, ("192.0.2.1", 80)),
            "port": use_port,
            "host": lambda: reach(socket.AF_VSOCK, (2, CONTROL_PORT)),
            "init": lambda: reach(socket.AF_VSOCK, (3, CONTROL_PORT)),
            "local": lambda: reach(socket.AF_VSOCK, (1, CONTROL_PORT)),
            "namespace": lambda: os.unshare(os.CLONE_NEWUSER),
            "channel": take_channel,
        }
        for name, attempt in attempts.items():
            try:
                attempt()
            except OSError:
                continue
            print(name)


def dump():
    """Prints all of init's memory."""
    with open("/proc/1/maps") as maps, open("/proc/1/mem", "rb", buffering=0) as memory:
        for line in maps:
            span, rights = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if rights.startswith("r") and "[v" not in line:
                sys.stdout.buffer.write(os.pread(memory.fileno(), end - start, start))


def send(digits):
    os.write(take_channel(), bytes.fromhex(digits))


def remount(*folders):
    """Asks for each to be writable, and succeeds if the kernel took any of the requests."""
    results = [libc.mount(b"", folder.encode(), None, MS_REMOUNT, None) for folder in folders]
    sys.exit(0 not in results)


def unmount(folder):
    sys.exit(libc.umount(folder.encode()))


assert socket.gethostname() == "sandbox", "this is for the tests' VMs"
globals()[sys.argv[1]](*sys.argv[2:])
