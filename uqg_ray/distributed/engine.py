"""A learner under DeepSpeed: one step, and checkpoints that open with any worker count and ZeRO stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import deepspeed
import torch
import torch.distributed as dist
from deepspeed.utils import safe_get_full_optimizer_state, safe_set_full_optimizer_state
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from uqg_ray.datasets.schemas import Row
from uqg_ray.distributed.work import Training
from uqg_ray.hardware import for_training
from uqg_ray.learning import Learner
from uqg_ray.storage import Location

_MOMENTS = ("exp_avg", "exp_avg_sq")
_CHECKPOINT = "state.safetensors"


class Engine:
    def __init__(self, job: Training, device: torch.device) -> None:
        self.job, self.device = job, device
        self.rank, self.world = dist.get_rank(), dist.get_world_size()
        self.learner = job.learner().to(device)
        self.adam = self.learner.optimizer(job.schedule)
        self.weights = {
            name: weight for name, weight in self.learner.named_parameters() if weight.requires_grad
        }
        # Or the first start needs a C++ compiler.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        self.deepspeed, *_ = deepspeed.initialize(
            model=_Autocast(self),
            optimizer=self.adam,
            config={
                "train_micro_batch_size_per_gpu": -(-job.schedule.batch_size // self.world),
                "gradient_clipping": job.schedule.clip,
                "zero_optimization": {"stage": job.zero_stage, "stage3_param_persistence_threshold": 0},
                **job.monitors,
            },
        )
        if self.world == 1 and job.zero_stage == 0:
            self.deepspeed.enable_backward_allreduce = False  # it would copy every gradient, to average one

    def autocast(self) -> torch.autocast:
        return for_training(self.job.precision, self.device)

    def step(self, batch: Sequence[Row], rate: float) -> float:
        """Learn from this worker's share of a batch, and return the whole batch's mean loss."""
        share = batch[self.rank :: self.world]
        # A worker with no share still joins the collectives.
        tensors = self.learner.collate(share or batch[:1])
        losses = self.deepspeed(*(tensor.to(self.device) for tensor in tensors)) * bool(share)
        totals = torch.stack([losses.detach().sum(), losses.new_tensor(len(losses) * bool(share))])
        dist.all_reduce(totals)
        # DeepSpeed averages over workers; this makes it a mean over predictions, however they were shared.
        self.deepspeed.backward(losses.sum() * self.world / totals[1])
        for group in self.adam.param_groups:
            group["lr"] = rate
        self.deepspeed.step()
        return float(totals[0] / totals[1])

    def checkpoint(self, folder: Location, losses: list[float], scratch: Path) -> None:
        """One file of whole tensors, which replaces the last only once it is complete."""
        state = {f"weight/{name}": weight for name, weight in self._whole_weights()}
        for name, weight in self.weights.items():
            for moment in _MOMENTS:
                if (value := self._moment(weight, moment)) is not None and self.rank == 0:
                    state[f"{moment}/{name}"] = value.to("cpu", copy=True).contiguous()
        if self.rank == 0:
            save_file(state | {"losses": torch.tensor(losses)}, scratch / _CHECKPOINT)
            (folder / _CHECKPOINT).copy_from(Location.of(scratch / _CHECKPOINT))

    def resume(self, folder: Location, rows: Iterator[Row]) -> list[float]:
        """Take up the checkpoint, if there is one, and return the loss of each step that it had made."""
        if self.rank == 0:
            folder.remove_partial_files()
        if not (folder / _CHECKPOINT).exists():
            return []
        with folder.on_disk() as local:
            state = load_file(local / _CHECKPOINT)
        self.step([next(rows)], rate=0.0)  # Adam has no state to overwrite until it has made a step
        for name, weight in self.weights.items():
            self._set_weight(weight, state[f"weight/{name}"].to(self.device))
            for moment in _MOMENTS:
                if (value := state.get(f"{moment}/{name}")) is not None:
                    self._set_moment(weight, moment, value.to(self.device))
        for entry in self.adam.state.values():
            entry["step"].fill_(len(state["losses"]))
        return state["losses"].tolist()

    def trained(self) -> Learner | None:
        """On rank 0, the learner with all its weights and none of ZeRO's hooks. Every rank must call it."""
        if self.job.zero_stage == 0:
            return self.learner if self.rank == 0 else None
        weights = dict(self._whole_weights())
        if self.rank != 0:
            return None
        learner = self.job.learner()
        learner.load_state_dict(weights, strict=False)  # frozen weights are as they started
        return learner.to(self.device)

    def _whole_weights(self) -> Iterator[tuple[str, Tensor]]:
        """Yields on rank 0 only. Under ZeRO-3 a worker's own weights are empty until they are gathered."""
        for name, weight in self.weights.items():
            with deepspeed.zero.GatheredParameters(weight):
                if self.rank == 0:
                    yield name, weight.detach().to("cpu", copy=True)

    def _set_weight(self, weight: Tensor, value: Tensor) -> None:
        with deepspeed.zero.GatheredParameters(weight, modifier_rank=0):
            weight.data.copy_(value)
        deepspeed.utils.safe_set_full_fp32_param(weight, value)  # ZeRO's optimizer keeps a copy of its own

    def _moment(self, weight: Tensor, moment: str) -> Tensor | None:
        if self.job.zero_stage:
            return safe_get_full_optimizer_state(weight, moment)
        return self.adam.state[weight].get(moment) if weight in self.adam.state else None

    def _set_moment(self, weight: Tensor, moment: str, value: Tensor) -> None:
        if self.job.zero_stage:
            safe_set_full_optimizer_state(weight, value, moment)
        else:
            self.adam.state[weight][moment].copy_(value)


class _Autocast(nn.Module):
    """DeepSpeed switches off any autocast around its forward pass, so ours must lie inside."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.learner, self.autocast = engine.learner, engine.autocast

    def forward(self, *tensors: Tensor) -> Tensor:
        with self.autocast():
            return self.learner(*tensors)
