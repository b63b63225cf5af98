"""The training loop of the `fast` algorithm."""

import itertools
from collections.abc import Iterator

import torch
from torch import Tensor

from platformer_env.agents.fast.network import Network
from platformer_env.agents.fast.optimizer import MuonAdam
from platformer_env.agents.fast.rollout import collect_rollout
from platformer_env.agents.fast.rollout_buffer import EpisodeTotals, RolloutBuffer
from platformer_env.agents.fast.settings import Settings
from platformer_env.agents.fast.update import update_network
from platformer_env.agents.networks import configure_torch
from platformer_env.agents.session import Session


def learn(session: Session, settings: Settings) -> None:
    """Train until `session.run.budget` env steps, or until the session is interrupted."""
    task = session.run.task
    total_timesteps = session.run.budget
    settings = settings.clamp_to_timesteps(total_timesteps)
    batch_size = settings.num_envs * settings.rollout_steps
    buffer = RolloutBuffer(task, settings, session.seed, session.device)
    gpu_indices = range(torch.cuda.device_count()) if buffer.gpu else []
    with configure_torch(settings.threads), torch.random.fork_rng(gpu_indices):
        torch.manual_seed(session.seed)
        network = Network(task, settings, buffer.envs, buffer.compute_dtype).to(buffer.device)
        optimizer = MuonAdam(network, settings.learning_rate, settings.muon_rate)
        if session.state:
            optimizer.restore_state(session.state)
        updates = _iterate_updates(buffer, optimizer, settings)
        while session.steps + batch_size <= total_timesteps and not session.interrupted:
            optimizer.set_learning_rates(fraction=1 - session.steps / total_timesteps)
            losses, totals = next(updates)
            session.count_totals(*(total.item() for total in totals))
            scalars = {name: loss.item() for name, loss in losses.items()}
            session.report(session.steps + batch_size, scalars)
            if session.checkpoint_due:
                session.save(network.export_network(), optimizer.export_state())
        session.save(network.export_network(), optimizer.export_state())


def _iterate_updates(
    buffer: RolloutBuffer, optimizer: MuonAdam, settings: Settings
) -> Iterator[tuple[dict[str, Tensor], EpisodeTotals]]:
    """Return an infinite iterator that runs one rollout and one update per item."""

    def run_iteration() -> tuple[dict[str, Tensor], EpisodeTotals]:
        samples = collect_rollout(buffer, optimizer.network, settings)
        losses = update_network(buffer, samples, optimizer, settings)
        return losses, buffer.start_next_rollout()

    if buffer.gpu:
        return buffer.gpu.iterate_graph_replays(run_iteration)
    return (run_iteration() for _ in itertools.count())
