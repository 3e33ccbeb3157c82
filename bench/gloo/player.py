"""One rank of the contender on PyTorch's Gloo. It has the loop of native/player.c, for allreduce alone, and in place."""

import os
import sys
import time

import torch
import torch.distributed as dist

FLOAT_BYTES = 4


def value(rank, phase):
    return 1 + rank % 4 + phase


def time_calls(tensor, calls):
    """Returns the nanoseconds that the calls took, and checks the last one's result."""
    nanos = 0
    for call in range(calls):
        tensor.fill_(value(dist.get_rank(), call % 2))
        start = time.perf_counter_ns()
        dist.all_reduce(tensor)
        nanos += time.perf_counter_ns() - start
    if calls and tensor[-1].item() != sum(value(rank, (calls - 1) % 2) for rank in range(dist.get_world_size())):
        sys.exit("bench: the result is wrong")
    return nanos


def play(folder):
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    size = int(os.environ["OMPI_COMM_WORLD_SIZE"])
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=size)
    tensor = torch.empty(0)
    with open(f"{folder}/turns-{rank}") as turns, open(f"{folder}/answers", "w", buffering=1) as answers:
        answers.write("ready\n")
        for line in turns:
            _, operation, _, size_bytes, _, untimed, timed = line.split()
            if operation != "allreduce":
                sys.exit("bench: unknown operation")
            tensor.resize_(int(size_bytes) // FLOAT_BYTES)
            time_calls(tensor, int(untimed))
            nanos = time_calls(tensor, int(timed))
            # An answer wakes the driver, which must not take a core from a rank that is still being timed.
            dist.barrier()
            answers.write(f"{nanos / int(timed):.3f} 0 0 0\n")
    dist.destroy_process_group()


if __name__ == "__main__":
    play(sys.argv[1])
