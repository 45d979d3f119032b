"""The one training loop, as each Ray Train worker runs it."""

import contextlib
import os
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean

import ray.train
import torch
import torch.distributed as dist
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import get_device

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, read_rows
from uqg_ray.distributed.batches import batches
from uqg_ray.distributed.engine import Engine
from uqg_ray.distributed.work import Training
from uqg_ray.errors import UserError
from uqg_ray.hardware import keep_freed_memory
from uqg_ray.hub import REVISIONS, folder_digest
from uqg_ray.identity import seeded
from uqg_ray.storage import Location

_CURVE_POINTS = 100


def run_worker(job: Training, threads: int, revisions: dict[str, str]) -> None:
    REVISIONS.update(revisions)
    torch.set_num_threads(max(1, threads))
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        device = _join_process_group(Path(scratch))
        _train(job, device, Path(scratch))
        dist.destroy_process_group()


def _train(job: Training, device: torch.device, scratch: Path) -> None:
    def read(shards: Sequence[Shard], held_out: bool = False) -> Iterator[Row]:
        return (
            row for row in read_rows(job.root, shards) if bool(job.held_out and job.held_out(row)) == held_out
        )

    rank, schedule = dist.get_rank(), job.schedule
    rows = sum(1 for _ in read(job.shards)) if job.held_out else sum(shard.rows for shard in job.shards)
    if not rows:
        raise UserError("every row is held out; give more contexts, or set discriminator.held_out=0")
    steps = schedule.steps(rows)
    torch.manual_seed(job.seed)
    engine = Engine(job, device)
    losses = engine.resume(job.folder / "checkpoint", read(job.shards))
    first, order = (
        len(losses),
        batches(job.shards, read, engine.learner.length, schedule.batch_size, job.seed),
    )

    started = saved = shown = time.monotonic()
    for step, batch in enumerate(islice(order, first, steps), first):
        torch.manual_seed(seeded(job.seed, step, rank).getrandbits(63))  # dropout repeats after a restart
        losses.append(engine.step(batch, schedule.rate(step, steps)))
        now = time.monotonic()
        if step + 1 < steps and _as_rank_zero_says(now - saved >= job.checkpoint_seconds, device):
            engine.checkpoint(job.folder / "checkpoint", losses, scratch)
            saved = time.monotonic()
        if rank == 0 and now - shown >= (1 if job.folder.is_local else 15):
            shown, progress = now, {"step": step + 1, "steps": steps, "loss": fmean(losses[-20:])}
            with contextlib.suppress(OSError):  # not worth a restart
                (job.folder / "progress.json").write_json(progress)
    seconds = time.monotonic() - started

    if learner := engine.trained():
        if schedule.anchor and learner.trained_before:
            learner.draw_back(job.learner(), schedule.anchor / (schedule.anchor + rows))
        with torch.no_grad(), engine.autocast():
            figures = learner.eval().finish(read(job.shards), read(job.shards, True) if job.held_out else [])
        learner.save(scratch / "model")
        (job.folder / "model").remove()  # what a killed worker left
        (job.folder / "model").copy_files_from(Location.of(scratch / "model"))
        span = -(-steps // _CURVE_POINTS)
        figures |= {
            "rows": rows,
            "steps": steps,
            "resumed_at_step": first,
            "workers": dist.get_world_size(),
            "training_seconds": round(seconds, 1),
            "losses": [round(fmean(losses[at : at + span]), 5) for at in range(0, steps, span)],
        }
        (job.folder / "trained.json").write_json(
            {"digest": folder_digest(scratch / "model"), "figures": figures}
        )


def _join_process_group(scratch: Path) -> torch.device:
    """Workers on one machine meet in a file and talk over loopback, so that nothing listens beyond it."""
    context, device = ray.train.get_context(), get_device()
    rank, world = context.get_world_rank(), context.get_world_size()
    os.environ |= {"RANK": str(rank), "WORLD_SIZE": str(world), "LOCAL_RANK": str(device.index or 0)}
    if context.get_local_world_size() == world:
        loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
        os.environ |= {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback}
        meeting = (scratch / "rendezvous").as_uri()
    else:
        with socket.create_server((ray.util.get_node_ip_address(), 0)) as free:
            meeting = "tcp://{}:{}".format(*free.getsockname())
    if device.type == "cuda":
        torch.cuda.set_device(device)
    meeting = broadcast_from_rank_zero(meeting) if world > 1 else meeting
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", meeting, world_size=world, rank=rank)
    return device


def _as_rank_zero_says(decision: bool, device: torch.device) -> bool:
    flag = torch.tensor(int(decision), device=device)
    dist.broadcast(flag, 0)
    return bool(flag)
