"""PyTorch's side of PyTorchStoreIT: `client PORT`, or a server, `libuv` or `classic`."""

import socket
import sys
import threading
import time
from datetime import timedelta

from torch.distributed import DistStoreError, PrefixStore, TCPStore

LONG = timedelta(seconds=90)


def client(port):
    store = TCPStore("127.0.0.1", port, timeout=LONG)
    PrefixStore("job", store).set("greeting", "from python")
    assert store.add("n", -7) == -7
    assert store.compare_set("c", "x", "a") == b"x"
    assert store.compare_set("c", "", "a") == b"a"
    store.append("c", "b")
    store.multi_set(["m", "empty"], ["1", ""])
    assert store.multi_get(["c", "m", "empty"]) == [b"ab", b"1", b""]
    assert store.check(["c", "m"]) and not store.check(["c", "missing"])
    assert store.delete_key("m") and not store.delete_key("m")
    assert sorted(store.list_keys()) == ["c", "empty", "job/greeting", "n"]
    assert store.num_keys() == 4
    try:
        store.wait(["c", "missing"], timedelta(milliseconds=50))
        raise AssertionError("the wait did not time out")
    except DistStoreError:
        pass

    second = TCPStore("127.0.0.1", port, timeout=LONG)
    early = threading.Thread(target=second.barrier, args=("b", 2, LONG))
    early.start()
    store.wait(["b"])
    early.join(0.2)
    assert early.is_alive()
    store.barrier("b", 2, LONG)
    early.join()

    print("waiting", flush=True)
    assert store.get("reply") == b"from java"
    print("all checked")


def server(use_libuv):
    # Left to itself, PyTorch listens on every interface.
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = TCPStore(
        "127.0.0.1", port, is_master=True, timeout=LONG, master_listen_fd=listener.detach(), use_libuv=use_libuv
    )
    store.set("greeting", "from python")
    print("port", port, flush=True)
    print("got", PrefixStore("job", store).get("reply").decode(), flush=True)
    time.sleep(LONG.total_seconds())


if sys.argv[1] == "client":
    client(int(sys.argv[2]))
else:
    server(sys.argv[1] == "libuv")
